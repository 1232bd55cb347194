//! The fields of a volume. The CRDs have no schema for them.

use super::*;

pub const VOLUME: &[Field] = &[
    field("name", Text).always_written(),
    pointer("hostPath", Object(HOST_PATH_VOLUME)),
    pointer("emptyDir", Object(EMPTY_DIR_VOLUME)).default(Literal::Empty),
    pointer("gcePersistentDisk", Object(GCE_PERSISTENT_DISK_VOLUME)),
    pointer("awsElasticBlockStore", Object(AWS_ELASTIC_BLOCK_STORE_VOLUME)),
    pointer("gitRepo", Object(GIT_REPO_VOLUME)),
    pointer("secret", Object(SECRET_VOLUME)),
    pointer("nfs", Object(NFS_VOLUME)),
    pointer("iscsi", Object(ISCSI_VOLUME)),
    pointer("glusterfs", Object(GLUSTERFS_VOLUME)),
    pointer("persistentVolumeClaim", Object(PERSISTENT_VOLUME_CLAIM_VOLUME)),
    pointer("rbd", Object(RBD_VOLUME)),
    pointer("flexVolume", Object(FLEX_VOLUME)),
    pointer("cinder", Object(CINDER_VOLUME)),
    pointer("cephfs", Object(CEPH_FS_VOLUME)),
    pointer("flocker", Object(FLOCKER_VOLUME)),
    pointer("downwardAPI", Object(DOWNWARD_API_VOLUME)),
    pointer("fc", Object(FC_VOLUME)),
    pointer("azureFile", Object(AZURE_FILE_VOLUME)),
    pointer("configMap", Object(CONFIG_MAP_VOLUME)),
    pointer("vsphereVolume", Object(VSPHERE_VIRTUAL_DISK_VOLUME)),
    pointer("quobyte", Object(QUOBYTE_VOLUME)),
    pointer("azureDisk", Object(AZURE_DISK_VOLUME)),
    pointer("photonPersistentDisk", Object(PHOTON_PERSISTENT_DISK_VOLUME)),
    pointer("projected", Object(PROJECTED_VOLUME)),
    pointer("portworxVolume", Object(PORTWORX_VOLUME)),
    pointer("scaleIO", Object(SCALE_IO_VOLUME)),
    pointer("storageos", Object(STORAGE_OS_VOLUME)),
    pointer("csi", Object(CSI_VOLUME)),
    pointer("ephemeral", Object(EPHEMERAL_VOLUME)),
    pointer("image", Object(IMAGE_VOLUME)),
];

pub const HOST_PATH_VOLUME: &[Field] =
    &[field("path", Text).always_written(), pointer("type", Text).default(Literal::Text(""))];

pub const EMPTY_DIR_VOLUME: &[Field] = &[field("medium", Text), pointer("sizeLimit", Quantity)];

pub const GCE_PERSISTENT_DISK_VOLUME: &[Field] = &[
    field("pdName", Text).always_written(),
    field("fsType", Text),
    field("partition", Int32),
    field("readOnly", Bool),
];

pub const AWS_ELASTIC_BLOCK_STORE_VOLUME: &[Field] = &[
    field("volumeID", Text).always_written(),
    field("fsType", Text),
    field("partition", Int32),
    field("readOnly", Bool),
];

pub const GIT_REPO_VOLUME: &[Field] =
    &[field("repository", Text).always_written(), field("revision", Text), field("directory", Text)];

pub const SECRET_VOLUME: &[Field] = &[
    field("secretName", Text),
    field("items", List(&Object(KEY_TO_PATH))),
    pointer("defaultMode", Int32).default(Literal::Int(0o644)),
    pointer("optional", Bool),
];

pub const KEY_TO_PATH: &[Field] =
    &[field("key", Text).always_written(), field("path", Text).always_written(), pointer("mode", Int32)];

pub const NFS_VOLUME: &[Field] =
    &[field("server", Text).always_written(), field("path", Text).always_written(), field("readOnly", Bool)];

pub const ISCSI_VOLUME: &[Field] = &[
    field("targetPortal", Text).always_written(),
    field("iqn", Text).always_written(),
    field("lun", Int32).always_written(),
    field("iscsiInterface", Text).default(Literal::Text("default")),
    field("fsType", Text),
    field("readOnly", Bool),
    field("portals", List(&Text)),
    field("chapAuthDiscovery", Bool),
    field("chapAuthSession", Bool),
    pointer("secretRef", Object(LOCAL_OBJECT_REFERENCE)),
    pointer("initiatorName", Text),
];

pub const GLUSTERFS_VOLUME: &[Field] =
    &[field("endpoints", Text).always_written(), field("path", Text).always_written(), field("readOnly", Bool)];

pub const PERSISTENT_VOLUME_CLAIM_VOLUME: &[Field] =
    &[field("claimName", Text).always_written(), field("readOnly", Bool)];

pub const RBD_VOLUME: &[Field] = &[
    field("monitors", List(&Text)).always_written(),
    field("image", Text).always_written(),
    field("fsType", Text),
    field("pool", Text).default(Literal::Text("rbd")),
    field("user", Text).default(Literal::Text("admin")),
    field("keyring", Text).default(Literal::Text("/etc/ceph/keyring")),
    pointer("secretRef", Object(LOCAL_OBJECT_REFERENCE)),
    field("readOnly", Bool),
];

pub const FLEX_VOLUME: &[Field] = &[
    field("driver", Text).always_written(),
    field("fsType", Text),
    pointer("secretRef", Object(LOCAL_OBJECT_REFERENCE)),
    field("readOnly", Bool),
    field("options", Map(&Text)),
];

pub const CINDER_VOLUME: &[Field] = &[
    field("volumeID", Text).always_written(),
    field("fsType", Text),
    field("readOnly", Bool),
    pointer("secretRef", Object(LOCAL_OBJECT_REFERENCE)),
];

pub const CEPH_FS_VOLUME: &[Field] = &[
    field("monitors", List(&Text)).always_written(),
    field("path", Text),
    field("user", Text),
    field("secretFile", Text),
    pointer("secretRef", Object(LOCAL_OBJECT_REFERENCE)),
    field("readOnly", Bool),
];

pub const FLOCKER_VOLUME: &[Field] = &[field("datasetName", Text), field("datasetUUID", Text)];

pub const DOWNWARD_API_VOLUME: &[Field] = &[
    field("items", List(&Object(DOWNWARD_API_VOLUME_FILE))),
    pointer("defaultMode", Int32).default(Literal::Int(0o644)),
];

pub const DOWNWARD_API_VOLUME_FILE: &[Field] = &[
    field("path", Text).always_written(),
    pointer("fieldRef", Object(OBJECT_FIELD_SELECTOR)),
    pointer("resourceFieldRef", Object(RESOURCE_FIELD_SELECTOR)),
    pointer("mode", Int32),
];

pub const FC_VOLUME: &[Field] = &[
    field("targetWWNs", List(&Text)),
    pointer("lun", Int32),
    field("fsType", Text),
    field("readOnly", Bool),
    field("wwids", List(&Text)),
];

pub const AZURE_FILE_VOLUME: &[Field] =
    &[field("secretName", Text).always_written(), field("shareName", Text).always_written(), field("readOnly", Bool)];

pub const CONFIG_MAP_VOLUME: &[Field] = &[
    field("name", Text),
    field("items", List(&Object(KEY_TO_PATH))),
    pointer("defaultMode", Int32).default(Literal::Int(0o644)),
    pointer("optional", Bool),
];

pub const VSPHERE_VIRTUAL_DISK_VOLUME: &[Field] = &[
    field("volumePath", Text).always_written(),
    field("fsType", Text),
    field("storagePolicyName", Text),
    field("storagePolicyID", Text),
];

pub const QUOBYTE_VOLUME: &[Field] = &[
    field("registry", Text).always_written(),
    field("volume", Text).always_written(),
    field("readOnly", Bool),
    field("user", Text),
    field("group", Text),
    field("tenant", Text),
];

pub const AZURE_DISK_VOLUME: &[Field] = &[
    field("diskName", Text).always_written(),
    field("diskURI", Text).always_written(),
    pointer("cachingMode", Text).default(Literal::Text("ReadWrite")),
    pointer("fsType", Text).default(Literal::Text("ext4")),
    pointer("readOnly", Bool).default(Literal::Bool(false)),
    pointer("kind", Text).default(Literal::Text("Shared")),
];

pub const PHOTON_PERSISTENT_DISK_VOLUME: &[Field] = &[field("pdID", Text).always_written(), field("fsType", Text)];

pub const PROJECTED_VOLUME: &[Field] = &[
    field("sources", List(&Object(VOLUME_PROJECTION))).always_written(),
    pointer("defaultMode", Int32).default(Literal::Int(0o644)),
];

pub const VOLUME_PROJECTION: &[Field] = &[
    pointer("secret", Object(SECRET_PROJECTION)),
    pointer("downwardAPI", Object(DOWNWARD_API_PROJECTION)),
    pointer("configMap", Object(CONFIG_MAP_PROJECTION)),
    pointer("serviceAccountToken", Object(SERVICE_ACCOUNT_TOKEN_PROJECTION)),
    pointer("clusterTrustBundle", Object(CLUSTER_TRUST_BUNDLE_PROJECTION)),
    pointer("podCertificate", Object(POD_CERTIFICATE_PROJECTION)),
];

pub const SECRET_PROJECTION: &[Field] =
    &[field("name", Text), field("items", List(&Object(KEY_TO_PATH))), pointer("optional", Bool)];

pub const DOWNWARD_API_PROJECTION: &[Field] = &[field("items", List(&Object(DOWNWARD_API_VOLUME_FILE)))];

pub const CONFIG_MAP_PROJECTION: &[Field] =
    &[field("name", Text), field("items", List(&Object(KEY_TO_PATH))), pointer("optional", Bool)];

pub const SERVICE_ACCOUNT_TOKEN_PROJECTION: &[Field] = &[
    field("audience", Text),
    pointer("expirationSeconds", Int64).default(Literal::Int(3600)),
    field("path", Text).always_written(),
];

pub const CLUSTER_TRUST_BUNDLE_PROJECTION: &[Field] = &[
    pointer("name", Text),
    pointer("signerName", Text),
    pointer("labelSelector", Object(LABEL_SELECTOR)),
    pointer("optional", Bool),
    field("path", Text).always_written(),
];

pub const POD_CERTIFICATE_PROJECTION: &[Field] = &[
    field("signerName", Text),
    field("keyType", Text),
    pointer("maxExpirationSeconds", Int32),
    field("credentialBundlePath", Text),
    field("keyPath", Text),
    field("certificateChainPath", Text),
];

pub const PORTWORX_VOLUME: &[Field] =
    &[field("volumeID", Text).always_written(), field("fsType", Text), field("readOnly", Bool)];

pub const SCALE_IO_VOLUME: &[Field] = &[
    field("gateway", Text).always_written(),
    field("system", Text).always_written(),
    pointer("secretRef", Object(LOCAL_OBJECT_REFERENCE)).always_written(),
    field("sslEnabled", Bool),
    field("protectionDomain", Text),
    field("storagePool", Text),
    field("storageMode", Text).default(Literal::Text("ThinProvisioned")),
    field("volumeName", Text),
    field("fsType", Text).default(Literal::Text("xfs")),
    field("readOnly", Bool),
];

pub const STORAGE_OS_VOLUME: &[Field] = &[
    field("volumeName", Text),
    field("volumeNamespace", Text),
    field("fsType", Text),
    field("readOnly", Bool),
    pointer("secretRef", Object(LOCAL_OBJECT_REFERENCE)),
];

pub const CSI_VOLUME: &[Field] = &[
    field("driver", Text).always_written(),
    pointer("readOnly", Bool),
    pointer("fsType", Text),
    field("volumeAttributes", Map(&Text)),
    pointer("nodePublishSecretRef", Object(LOCAL_OBJECT_REFERENCE)),
];

pub const EPHEMERAL_VOLUME: &[Field] = &[pointer("volumeClaimTemplate", Object(PERSISTENT_VOLUME_CLAIM_TEMPLATE))];

pub const PERSISTENT_VOLUME_CLAIM_TEMPLATE: &[Field] =
    &[field("metadata", Object(OBJECT_META)), field("spec", Object(PERSISTENT_VOLUME_CLAIM_SPEC)).always_written()];

pub const PERSISTENT_VOLUME_CLAIM_SPEC: &[Field] = &[
    field("accessModes", List(&Text)),
    pointer("selector", Object(LABEL_SELECTOR)),
    field("resources", Object(VOLUME_RESOURCE_REQUIREMENTS)),
    field("volumeName", Text),
    pointer("storageClassName", Text),
    pointer("volumeMode", Text).default(Literal::Text("Filesystem")),
    pointer("dataSource", Object(TYPED_LOCAL_OBJECT_REFERENCE)),
    pointer("dataSourceRef", Object(TYPED_OBJECT_REFERENCE)),
    pointer("volumeAttributesClassName", Text),
];

pub const VOLUME_RESOURCE_REQUIREMENTS: &[Field] =
    &[field("limits", Map(&Quantity)), field("requests", Map(&Quantity))];

pub const TYPED_LOCAL_OBJECT_REFERENCE: &[Field] = &[
    pointer("apiGroup", Text).always_written(),
    field("kind", Text).always_written(),
    field("name", Text).always_written(),
];

pub const TYPED_OBJECT_REFERENCE: &[Field] = &[
    pointer("apiGroup", Text).always_written(),
    field("kind", Text).always_written(),
    field("name", Text).always_written(),
    pointer("namespace", Text),
];

pub const IMAGE_VOLUME: &[Field] =
    &[field("reference", Text).role(Role::Image), field("pullPolicy", Text).role(Role::PullPolicy)];
