"""An audit's result as data, and its views as text and as a page."""

# Stored pickles look for these classes here.
from drip_tf.auditing.report.data import Attack as Attack
from drip_tf.auditing.report.data import AuditReport as AuditReport
from drip_tf.auditing.report.data import ColumnChange as ColumnChange
from drip_tf.auditing.report.data import Proxy as Proxy
from drip_tf.auditing.report.data import SecretAudit as SecretAudit
from drip_tf.auditing.report.data import Utility as Utility
