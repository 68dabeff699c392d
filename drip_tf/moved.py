"""Module names that stored pickles and `.keras` files hold, and where their classes are now."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "drip_tf.auditing.closed_algorithms": "drip_tf.auditing.closed.algorithms",
    "drip_tf.auditing.closed_certificate": "drip_tf.auditing.closed.certificate",
    "drip_tf.auditing.closed_records": "drip_tf.auditing.closed.records",
    "drip_tf.baselines": "drip_tf.methods",
    "drip_tf.baselines.compressive": "drip_tf.methods.dpca",  # it holds DCA too
    "drip_tf.baselines.images": "drip_tf.methods.image_game",
    "drip_tf.baselines.table_vfae": "drip_tf.methods.vfae",
    "drip_tf.networks.convolution": "drip_tf.networks.tuned.convolution",
    "drip_tf.records": "drip_tf.data",
    "drip_tf.records.estimate": "drip_tf.data.estimate",
    "drip_tf.networks.fused": "drip_tf.networks.tuned.fused",
}


class _Forwarder(MetaPathFinder, Loader):
    """Imports a former name as a module that holds the contents of the present one."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        # A former name may be the parent of others, as only a package can be.
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        present = importlib.import_module(MOVED[module.__name__])
        for name, value in vars(present).items():
            if not name.startswith("__"):
                setattr(module, name, value)


def forward_former_names() -> None:
    sys.meta_path.append(_Forwarder())
