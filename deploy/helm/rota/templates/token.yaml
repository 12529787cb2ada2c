{{- if not .Values.internalToken.existingSecret }}
{{- $this := dict "root" $ "process" "token" }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace (include "rota.name" $this) | dig "data" "token" "" }}
apiVersion: v1
kind: Secret
metadata: {{- include "rota.metadata" $this | nindent 2 }}
data:
  token: {{ join "," .Values.internalToken.tokens | b64enc | default $stored | default (randAlphaNum 43 | b64enc) }}
{{- end }}
