//! The conda-forge packages that the lab installs. Their programs need no other package.

/// One file of a conda channel.
#[derive(Clone, Copy)]
pub(super) struct Package<'a> {
    pub name: &'a str,
    pub file: &'a str,
    pub size: u64,
    pub sha256: &'a str,
    pub programs: &'a [&'a str],
}

pub(super) const CHANNEL: &str = "conda-forge";

/// The one platform with pins, as Rust and as conda name it.
pub(super) const PLATFORM: (&str, &str) = ("linux", "x86_64");
pub(super) const SUBDIR: &str = "linux-64";

/// For every lab.
pub(super) const PACKAGES: [Package<'static>; 4] = [
    Package {
        name: "etcd",
        file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
        size: 23_939_076,
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        programs: &["etcd"],
    },
    Package {
        name: "kubernetes-server",
        file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
        size: 62_080_794,
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        programs: &["kube-apiserver", "kube-controller-manager"],
    },
    Package {
        name: "kubernetes-client",
        file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
        size: 26_335_888,
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        programs: &["kubectl"],
    },
    Package {
        name: "prometheus",
        file: "prometheus-2.34.0-ha8f183a_0.tar.bz2",
        size: 34_940_655,
        sha256: "8fa3d0b91d722c2e98ce9f74f497f9e5a7134f60cd9454766a84bd887b948954",
        programs: &["prometheus"],
    },
];

/// For a lab with a real node.
pub(super) const NODE_PACKAGES: [Package<'static>; 2] = [
    Package { programs: &["kube-apiserver", "kube-controller-manager", "kube-scheduler"], ..PACKAGES[1] },
    Package {
        name: "kubernetes-node",
        file: "kubernetes-node-1.34.3-h6950dcc_0.conda",
        size: 41_702_021,
        sha256: "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
        programs: &["kubelet", "kube-proxy"],
    },
];

pub(super) const HELM: Package<'static> = Package {
    name: "kubernetes-helm",
    file: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
    size: 14_583_884,
    sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
    programs: &["helm"],
};

pub(super) const MAILPIT: Package<'static> = Package {
    name: "mailpit",
    file: "mailpit-1.30.1-hb03c661_0.conda",
    size: 10_293_867,
    sha256: "0aecc51859fbfc71a8050ba070897c886aa69e09536753103bc9bf3f91db6a6a",
    programs: &["mailpit"],
};

pub(super) const TRAEFIK: Package<'static> = Package {
    name: "traefik",
    file: "traefik-3.7.1-h1266ff2_0.conda",
    size: 88_791_147,
    sha256: "3b807f754028a8c3df7e3f3abc88c441b33dc6d85601ec14faaca91b106a448a",
    programs: &["traefik"],
};
