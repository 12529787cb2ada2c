{{- range $process := append (include "rota.processes" . | fromYaml | keys | sortAlpha) "gateway" }}
{{- $this := dict "root" $ "process" $process }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "rota.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "rota.selector" $this | nindent 6 }}
{{- end }}
