{{- if and (.Values.scaling).enabled .Values.scaling.guard }}
{{- $name := printf "%s-%s-drain" (include "serin.fullname" .) .Release.Namespace }}
# Keeps a ReplicaSet or StatefulSet from deleting an opted-in pod that Serin has not released.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "serin.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {serin.dev/drain: "true"}
    {{- if .Values.namespaced }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    {{- end }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}
  matchConditions:
    # The last is the identity of all controllers where they share one.
    - name: by-its-controller
      expression: >-
        request.userInfo.username in [
          'system:serviceaccount:kube-system:replicaset-controller',
          'system:serviceaccount:kube-system:statefulset-controller',
          'system:kube-controller-manager']
    # Nobody would release the pods of a bare ReplicaSet or a Job.
    - name: of-a-workload-that-is-drained
      expression: >-
        ['pod-template-hash', 'rollouts-pod-template-hash', 'statefulset.kubernetes.io/pod-name']
          .exists(key, key in oldObject.metadata.labels)
  validations:
    - expression: >-
        oldObject.?status.?phase.orValue('') != 'Running'
        || has(oldObject.metadata.deletionTimestamp)
        || 'serin.dev/released' in oldObject.metadata.?annotations.orValue({})
      message: the pod may be busy, and Serin has yet to release it; to let it go now, annotate it with serin.dev/released=true
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "serin.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
