apiVersion: v2
name: zajil
description: A self-hosted webhook gateway.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
