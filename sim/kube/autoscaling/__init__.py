"""The decisions of the HorizontalPodAutoscaler controller and of KEDA."""
