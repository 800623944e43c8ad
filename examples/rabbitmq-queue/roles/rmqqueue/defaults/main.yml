# The watch's finalizer sets this.
deleting: false

# Seconds after which the broker's statistics are sure to count a message. Keep it above
# the sum of the broker's quorum_tick_interval and collect_statistics_interval.
statistics_lag: 12
