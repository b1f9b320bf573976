"""Traces a refusal by Karpenter or kube-scheduler to the object and field responsible."""
