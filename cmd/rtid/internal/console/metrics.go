package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	adminv1 "github.com/rtid/rtid/proto/rtid/admin/v1"
)

const (
	gauge   = prometheus.GaugeValue
	counter = prometheus.CounterValue
	// maxScrapes limits concurrent scrapes. Further scrapes are rejected.
	maxScrapes = 4
)

// metric is one metric of a T.
type metric[T any] struct {
	name, help string
	kind       prometheus.ValueType
	getValue   func(T) float64
}

type (
	node       = *adminv1.Node
	federation = *adminv1.Federation
	// federateState is a federate with its federation's stall diagnosis.
	federateState struct {
		*adminv1.Federate
		why *adminv1.Why
	}
)

var collectNodeMetrics = newMetricFamily("rtid_node_", []string{"node"}, []metric[node]{
	{"up", "Whether this node of the cluster answers.", gauge, func(n node) float64 { return boolToFloat(n.Fault == "") }},
	{"draining", "Whether it refuses joins, to shut down.", gauge, func(n node) float64 { return boolToFloat(n.Draining) }},
})

var collectFederationMetrics = newMetricFamily("rtid_federation_", []string{"federation"}, []metric[federation]{
	{"time_seconds", "The latest time granted.", gauge, func(f federation) float64 { return f.Time.GetSeconds() }},
	{"federates", "Joined federates.", gauge, func(f federation) float64 { return float64(len(f.Federates)) }},
	{"objects", "Registered objects.", gauge, func(f federation) float64 { return float64(f.Objects) }},
	{"messages_total", "Deliveries.", counter, func(f federation) float64 { return float64(f.Messages) }},
	{"paused", "Whether it is paused.", gauge, func(f federation) float64 { return boolToFloat(f.Paused) }},
	{"stalled", "Whether it has waited for a second or more, neither paused nor paced.", gauge, func(f federation) float64 { return boolToFloat(f.Why.GetStalled()) }},
})

var collectFederateMetrics = newMetricFamily("rtid_federate_", []string{"federation", "federate"}, []metric[federateState]{
	{"time_seconds", "Its logical time.", gauge, func(m federateState) float64 { return m.Time.GetSeconds() }},
	{"lookahead_seconds", "Its lookahead, or 0 if it does not regulate.", gauge, func(m federateState) float64 { return m.Lookahead.GetSeconds() }},
	{"still_seconds", "Real time since its logical time last moved.", gauge, func(m federateState) float64 { return m.StillSeconds }},
	{"blocking", "Whether a stalled federation waits for it.", gauge, func(m federateState) float64 {
		return boolToFloat(m.why.GetStalled() && slices.Contains(m.why.Blockers, m.Name))
	}},
	{"connected", "Whether its connection is up.", gauge, func(m federateState) float64 { return boolToFloat(m.Connected) }},
	{"backlog_bytes", "Bytes that it could take and has not.", gauge, func(m federateState) float64 { return float64(m.BacklogBytes) }},
	{"held_bytes", "Bytes that wait for it to advance.", gauge, func(m federateState) float64 { return float64(m.HeldBytes) }},
	{"sent_total", "Messages sent.", counter, func(m federateState) float64 { return float64(m.Sent) }},
	{"received_total", "Messages received.", counter, func(m federateState) float64 { return float64(m.Received) }},
	{"dropped_total", "Best-effort messages that never reached it.", counter, func(m federateState) float64 { return float64(m.Dropped) }},
})

func boolToFloat(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// newMetricFamily returns a function that reports every metric of a T, with the given label values.
func newMetricFamily[T any](prefix string, labels []string, metrics []metric[T]) func(chan<- prometheus.Metric, T, ...string) {
	descriptions := make([]*prometheus.Desc, len(metrics))
	for i, m := range metrics {
		descriptions[i] = prometheus.NewDesc(prefix+m.name, m.help, labels, nil)
	}
	return func(out chan<- prometheus.Metric, subject T, values ...string) {
		for i, m := range metrics {
			out <- prometheus.MustNewConstMetric(descriptions[i], m.kind, m.getValue(subject), values...) // protobuf has checked their UTF-8
		}
	}
}

func newMetricsHandler(admin adminv1.AdminClient) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{admin}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// collector queries the RTI at each scrape, so metrics cost nothing between scrapes.
type collector struct{ admin adminv1.AdminClient }

func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect reports a federation only on its leader node, so that a sum over a cluster's nodes counts it once.
func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	overview, err := c.admin.GetOverview(ctx, &adminv1.OverviewRequest{}, unlimitedResponseSize)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	for _, n := range overview.Nodes {
		collectNodeMetrics(out, n, n.Name)
	}
	for _, f := range overview.Federations {
		if f.Node == overview.Node {
			collectFederation(out, f)
		}
	}
}

func collectFederation(out chan<- prometheus.Metric, f federation) {
	collectFederationMetrics(out, f, f.Name)
	for _, m := range f.Federates {
		collectFederateMetrics(out, federateState{m, f.Why}, f.Name, m.Name)
	}
}
