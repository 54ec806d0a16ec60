apiVersion: v2
name: nsctl
description: Fast, safe deletion of Kubernetes namespaces
version: 0.2.0
appVersion: 0.2.0
