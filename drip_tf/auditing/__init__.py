"""Fresh attackers, the leak that they find, and reports.

This is the audit's front door: sanitizers and jobs import from here, and from no module below.
These names serve the package itself. Users call `drip_tf.audit`.
"""

from drip_tf.auditing.bound.proof import Codes as Codes
from drip_tf.auditing.bound.proof import Forecast as Forecast
from drip_tf.auditing.bound.proof import prove as prove
from drip_tf.auditing.closed.algorithms import paper_algorithm as paper_algorithm
from drip_tf.auditing.dispatch import audit as audit
from drip_tf.auditing.images.audit import audit_image_sanitizer as audit_image_sanitizer
from drip_tf.auditing.images.audit import check_features as check_features
from drip_tf.auditing.informed.search import FeatureJudge as FeatureJudge
from drip_tf.auditing.leak import strongest as strongest
from drip_tf.auditing.provenance import sha256_of as sha256_of
from drip_tf.auditing.proxies import COPY as COPY
from drip_tf.auditing.proxies import column_leaks as column_leaks
from drip_tf.auditing.report.bounds import rounded_up as rounded_up
from drip_tf.auditing.report.data import DEFAULT_LIMIT as DEFAULT_LIMIT
from drip_tf.auditing.report.data import check_limit as check_limit
from drip_tf.auditing.report.figures import printable as printable
from drip_tf.auditing.report.views import AuditReport as AuditReport
from drip_tf.auditing.tables.alignment import check_counts as check_counts
from drip_tf.auditing.tables.audit import Judge as Judge
from drip_tf.auditing.tables.audit import audit_sanitizer as audit_sanitizer
from drip_tf.auditing.tables.bound import ways_of as ways_of
from drip_tf.auditing.trial import with_order as with_order
from drip_tf.auditing.utility import check_threshold as check_threshold
from drip_tf.auditing.vectors.audit import audit_vector_sanitizer as audit_vector_sanitizer
from drip_tf.auditing.vectors.audit import quick_vector_leak as quick_vector_leak
from drip_tf.data.estimate import Estimate as Estimate
