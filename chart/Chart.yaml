apiVersion: v2
name: nsctl
description: Fast, safe deletion of Kubernetes namespaces
version: 0.4.0
appVersion: 0.4.0
