target_sources(pmukit-cli PRIVATE run.c run/posed_files.c)
