"""Fresh attackers, the leak that they find, and reports.

This is the audit's front door: sanitizers and jobs import from here, and from no module below.
These names serve the package itself. Users call `drip_tf.audit`.
"""

from drip_tf.auditing.closed.algorithms import paper_algorithm as paper_algorithm
from drip_tf.auditing.dispatch import audit as audit
from drip_tf.auditing.images.audit import audit_held_out_images as audit_held_out_images
from drip_tf.auditing.images.audit import audit_images as audit_images
from drip_tf.auditing.images.audit import check_features as check_features
from drip_tf.auditing.leak import Estimate as Estimate
from drip_tf.auditing.leak import strongest as strongest
from drip_tf.auditing.proxies import COPY as COPY
from drip_tf.auditing.proxies import column_leaks as column_leaks
from drip_tf.auditing.report.data import DEFAULT_LIMIT as DEFAULT_LIMIT
from drip_tf.auditing.report.data import AuditReport as AuditReport
from drip_tf.auditing.report.data import check_limit as check_limit
from drip_tf.auditing.report.wording import printable as printable
from drip_tf.auditing.retrained import held_out_leak as held_out_leak
from drip_tf.auditing.tables.alignment import check_counts as check_counts
from drip_tf.auditing.tables.audit import audit_held_out as audit_held_out
from drip_tf.auditing.tables.audit import with_order as with_order
from drip_tf.auditing.vectors.audit import MOST_VECTORS as MOST_VECTORS
from drip_tf.auditing.vectors.audit import attack_vectors as attack_vectors
from drip_tf.auditing.vectors.audit import audit_vectors as audit_vectors
from drip_tf.auditing.vectors.audit import quick_vector_leak as quick_vector_leak
