"""Seeing inside an application, through the OpenTelemetry spans that it makes during a call."""
