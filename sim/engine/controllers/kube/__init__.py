"""The controllers of Kubernetes itself, and the kubelet."""
