# What `list` shows: the parts, and a part's events and metrics.
pmukit_hosted_directory(list
  USES base util vpmu events
  SOURCES
    events.c listing.c metrics.c parts.c text.c)
