list(APPEND sources
  uncore/amd.c uncore/catalogue.c uncore/client.c uncore/counting.c uncore/discovery.c
  uncore/identity.c uncore/machine.c uncore/mesh.c uncore/registers.c uncore/sandy_bridge_ep.c
  uncore/selection.c)
