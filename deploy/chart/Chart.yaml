apiVersion: v2
name: nodewell
description: One shared Node cache, and the components for Ray and Spark that run on it.
type: application
# `make dist` sets both versions.
version: 0.0.0
appVersion: dev
kubeVersion: ">=1.30.0-0"
home: https://github.com/nodewell-io/nodewell
annotations:
  artifacthub.io/license: Apache-2.0
dependencies:
  - name: crds
    version: 0.0.0
