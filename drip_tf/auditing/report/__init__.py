"""An audit's result as data, and its views as text, JSON and a page."""

from drip_tf.lazy import lazy_exports

# Stored pickles look for these classes here.
__getattr__, __dir__ = lazy_exports(
    __name__,
    Attack="data",
    AuditReport="views",
    ColumnChange="data",
    Proxy="data",
    SecretAudit="data",
    Utility="data",
)
