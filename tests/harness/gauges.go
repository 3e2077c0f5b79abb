package harness

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// Gauges returns the four deletion gauges as topics/replicas/ineligible
// topics/ineligible replicas. Their absence is an error.
func (n *Node) Gauges(ctx context.Context) (string, error) {
	metrics, err := n.Metrics(ctx)
	if err != nil {
		return "", err
	}
	var values []string
	for _, name := range []string{"topics", "replicas", "ineligibletopics", "ineligiblereplicas"} {
		value, ok := metrics["kafka_controller_kafkacontroller_"+name+"todeletecount"]
		if !ok {
			return "", fmt.Errorf("node %d does not show %stodeletecount", n.ID, name)
		}
		values = append(values, strconv.Itoa(int(value)))
	}
	return strings.Join(values, "/"), nil
}

// AwaitGauges waits until every live node shows the same four values.
func AwaitGauges(t testing.TB, q *Quorum, want string) {
	t.Helper()
	Eventually(t, func(ctx context.Context) error {
		for _, n := range q.Live() {
			if got, err := n.Gauges(ctx); err != nil {
				return err
			} else if got != want {
				return fmt.Errorf("node %d shows the gauges %s, want %s", n.ID, got, want)
			}
		}
		return nil
	})
}

// Names returns so many names with a prefix.
func Names(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + "-" + strconv.Itoa(i)
	}
	return names
}

// AwaitMetric waits until every live node shows a series at a value.
func AwaitMetric(t testing.TB, q *Quorum, name string, want float64) {
	t.Helper()
	Eventually(t, func(ctx context.Context) error {
		for _, n := range q.Live() {
			if got, err := n.Metric(ctx, name); err != nil {
				return err
			} else if got != want {
				return fmt.Errorf("node %d shows %s at %v, want %v", n.ID, name, got, want)
			}
		}
		return nil
	})
}
