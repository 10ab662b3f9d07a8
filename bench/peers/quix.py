"""Usage: quix.py BROKERS GROUP INPUT OUTPUT

The transform in Quix Streams, with exactly-once on and otherwise its defaults.
"""

import importlib
import sys

from enrich import enrich

brokers, group, source, sink = sys.argv[1:]
# It is installed only where this file runs, out of the type checker's sight.
application = importlib.import_module("quixstreams").Application(
    broker_address=brokers,
    consumer_group=group,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
)
application.dataframe(application.topic(source)).apply(enrich).to_topic(application.topic(sink))
application.run()
