# Helm stores a chart's files in the release Secret, which holds 1 MiB, but not
# a subchart's. So the CRDs' sources live here and the parent renders them.
apiVersion: v2
name: crds
description: The sources of Nodewell's CustomResourceDefinitions.
version: 0.0.0
