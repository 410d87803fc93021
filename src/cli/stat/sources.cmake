target_sources(pmukit-cli PRIVATE stat.c
  stat/counters.c stat/metrics.c stat/named_metrics.c stat/options.c stat/reporter.c stat/tally.c
  stat/uncore_counters.c stat/warnings.c)
