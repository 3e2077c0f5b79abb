// Package survey asks the brokers, as an ordinary Kafka client, how far each
// partition reaches and which groups use which topics.
//
// It knows from the metadata whom to ask, and sends each broker a few large
// requests. Whatever fails is left out of the answer, or makes it blind: it is
// never taken for an absence of use.
package survey

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	// patience bounds a connection attempt and each request.
	patience = 15 * time.Second
	// brokersAtOnce bounds the connections, and the answers held in memory.
	brokersAtOnce = 16
)

// Requests returns the number of requests sent so far.
func (c *Client) Requests() int64 { return c.requests.Load() }

// Take surveys all groups, and the logs of the given topics of a state.
func (c *Client) Take(ctx context.Context, clusterID string, s *metadata.State, topics []*metadata.Topic) *inactivity.Survey {
	t := &taking{Client: c, clusterID: clusterID, survey: &inactivity.Survey{
		Base: s, Logs: make(map[uuid.UUID][]inactivity.Log, len(topics)), Subscriptions: make(map[string][]inactivity.Subscription),
	}}
	led, probes := t.divide(topics), t.probes()
	var brokers errgroup.Group
	brokers.SetLimit(brokersAtOnce)
	for _, b := range s.Brokers() {
		if b.Live() {
			brokers.Go(func() error {
				t.visit(ctx, b, probes[b.ID], led[b.ID])
				return nil
			})
		}
	}
	_ = brokers.Wait() // visits report through the survey
	if !slices.ContainsFunc(s.Brokers(), (*metadata.Broker).Live) {
		t.blind("no broker is live")
	}
	return t.survey
}

// taking is a survey in progress.
type taking struct {
	*Client
	clusterID string

	// mu guards all of the survey but its logs, each of which has one writer: its leader's visit.
	mu     sync.Mutex
	survey *inactivity.Survey
}

// blind keeps the first cause in alphabetical order, so that it does not vary.
func (t *taking) blind(cause string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.survey.Blind == "" || cause < t.survey.Blind {
		t.survey.Blind = cause
	}
}

// visit asks for logs last, so that as little time as possible is left for a
// write to slip in before a deletion.
func (t *taking) visit(ctx context.Context, b *metadata.Broker, probes []string, led []partition) {
	blame := func(err error) { t.blind(fmt.Sprintf("broker %d: %v", b.ID, err)) }
	v, err := t.connect(ctx, b)
	if err != nil {
		blame(err)
		return
	}
	defer v.conn.Close()
	if err := v.askGroups(ctx, probes); err != nil {
		blame(err)
	}
	if err := v.askDefaultCleanup(ctx, b.ID); err != nil {
		blame(err)
	}
	if err := v.askLogs(ctx, led); err != nil {
		blame(err)
	}
}

// gather visits brokers, and joins what they say in their order.
func gather[T any](ctx context.Context, t *taking, brokers []*metadata.Broker, question func(*visit, *metadata.Broker) ([]T, error),
) ([]T, error) {
	answers := make([][]T, len(brokers))
	var visits errgroup.Group
	visits.SetLimit(brokersAtOnce)
	for i, b := range brokers {
		visits.Go(func() error {
			v, err := t.connect(ctx, b)
			if err == nil {
				defer v.conn.Close()
				answers[i], err = question(v, b)
			}
			if err != nil {
				return fmt.Errorf("broker %d: %w", b.ID, err)
			}
			return nil
		})
	}
	err := visits.Wait()
	return slices.Concat(answers...), err
}

// visit is a connection to one broker.
type visit struct {
	*taking
	conn *client.Conn
	from netip.Addr // our end of it, which ACLs may name
}

func (t *taking) connect(ctx context.Context, b *metadata.Broker) (*visit, error) {
	address, err := t.address(b)
	if err != nil {
		return nil, err
	}
	v := &visit{taking: t}
	dialer := client.Dialer{ClientID: "controllerd-inactivity", Dial: func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := t.dial(ctx, address)
		if err != nil {
			return nil, err
		}
		if local, ok := conn.LocalAddr().(*net.TCPAddr); ok {
			v.from = local.AddrPort().Addr().Unmap()
		}
		return conn, nil
	}}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t.requests.Add(1) // ApiVersions
	if v.conn, err = dialer.Connect(limited, address); err != nil {
		return nil, err
	}
	if err := v.checkCluster(ctx); err != nil {
		v.conn.Close()
		return nil, err
	}
	return v, nil
}

// checkCluster keeps a foreign broker at the broker's address from vouching for our topics.
func (v *visit) checkCluster(ctx context.Context) error {
	resp, err := ask[*kmsg.MetadataResponse](ctx, v, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}, 2, 12)
	if err == nil && (resp.ClusterID == nil || *resp.ClusterID != v.clusterID) {
		return fmt.Errorf("its address is served by a broker that is not of cluster %s", v.clusterID)
	}
	return err
}

// ask sends a request at the newest version, within a range whose meaning we
// know, that the broker serves.
func ask[R kmsg.Response](ctx context.Context, v *visit, req kmsg.Request, oldest, newest int16) (resp R, err error) {
	served := v.conn.Served().ApiKeys
	i := slices.IndexFunc(served, func(api kmsg.ApiVersionsResponseApiKey) bool { return api.ApiKey == req.Key() })
	if i < 0 || served[i].MaxVersion < oldest || served[i].MinVersion > newest {
		return resp, fmt.Errorf("it serves no version of %s from %d to %d", kmsg.NameForKey(req.Key()), oldest, newest)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	v.requests.Add(1)
	answer, err := v.conn.RequestAt(ctx, req, min(newest, served[i].MaxVersion))
	if err != nil {
		return resp, err
	}
	return answer.(R), nil
}
