apiVersion: v2
name: serin
description: Progressive delivery for Kubernetes, compatible with Argo Rollouts
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [canary, progressive-delivery, rollouts]
annotations:
  licenses: Apache-2.0
