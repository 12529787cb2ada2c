{{- define "rota.envoyAdminPort" -}}9901{{- end }}

{{/* Added to the rendered configuration: the statistics of Envoy's admin port, and no more of it. */}}
{{- define "rota.envoyMetrics" -}}
static_resources:
  listeners:
    - name: metrics
      address:
        socket_address:
          address: {{ .Values.bindAddress | quote }}
          port_value: {{ include "rota.metricsPort" . }}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: metrics
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: metrics
                      domains: ["*"]
                      routes:
                        - match: {path: /metrics}
                          route: {cluster: admin, prefix_rewrite: /stats/prometheus}
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: admin
      load_assignment:
        cluster_name: admin
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: {{ include "rota.envoyAdminPort" . }}}
{{- end }}
