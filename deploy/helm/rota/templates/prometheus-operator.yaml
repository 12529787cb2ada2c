{{- if .Values.prometheusOperator.enabled }}
{{- $this := dict "root" $ "process" "monitoring" }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "rota.metadata" $this | nindent 2 }}
    {{- range $name, $value := .Values.prometheusOperator.labels }}
    {{ $name }}: {{ $value | quote }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "rota.releaseSelector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "rota.metadata" $this | nindent 2 }}
    {{- range $name, $value := .Values.prometheusOperator.labels }}
    {{ $name }}: {{ $value | quote }}
    {{- end }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
