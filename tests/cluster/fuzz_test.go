package cluster

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/tests/harness"
)

// target is a node to send bad requests to, and a broker that checks its log.
// A panic in the node ends the test's process.
type target struct {
	*loneNode
	conn    *client.Conn
	witness *simbroker.Broker
	unfit   atomic.Pointer[error]
	hmac    []byte
}

func startTarget(t testing.TB) *target {
	t.Helper()
	g := &target{loneNode: startLoneNode(t,
		"initial.metadata.version=33", "isr.change.report.interval.ms=0", "delegation.token.secret.key=secret",
		"broker.session.timeout.ms=3600000", "broker.crash.detection.enable=false", // registrations name made-up listeners
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS")}
	g.conn = g.connect(t)
	var err error
	g.witness, err = simbroker.New(simbroker.Config{
		ID: 0x5eed5eed, ClusterID: g.clusterID, Voters: map[int32]string{3001: g.Address()}, HeartbeatInterval: 100 * time.Millisecond,
		OnRecord: func(r simbroker.Record) {
			if err := fitForBrokers(r.Entry); err != nil {
				g.unfit.CompareAndSwap(nil, &err)
			}
		},
	})
	harness.Check(t, err)
	harness.Check(t, g.witness.Start())
	t.Cleanup(g.witness.Kill)
	harness.Check(t, g.witness.AwaitReady(harness.Context(t)))
	return g
}

// check fails if a request has met a bug in a rule.
func (g *target) check(t testing.TB) {
	t.Helper()
	if faults := g.metric(t, "kafka_controller_kafkacontroller_metadataerrorcount"); faults > 0 {
		t.Fatalf("%v decisions were taken back:\n%.3000s", faults, errorLines(g.logged()))
	}
	harness.Check(t, g.Err())
	harness.Check(t, harness.CatchUp(harness.Context(t), g.conn, g.witness))
	if err := g.unfit.Load(); err != nil {
		t.Fatal(*err)
	}
}

func errorLines(log string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool {
		return !strings.Contains(line, "[ERROR]")
	}), "\n")
}

// fitForBrokers holds what a stock broker demands beyond a simulated one.
func fitForBrokers(entry kraft.Entry) error {
	record, err := entry.Decode()
	if err != nil {
		return err
	}
	fit := true
	for _, field := range leaves(reflect.ValueOf(record)) {
		fit = fit && (field.Kind() != reflect.String || utf8.ValidString(field.String()))
	}
	switch r := record.(type) {
	case *kraft.RegisterBroker:
		fit = fit && r.BrokerID >= 0 && !slices.ContainsFunc(r.Endpoints, func(e kraft.Endpoint) bool {
			return e.Name == "" || e.Host == "" || e.Port == 0 || e.SecurityProtocol < 0 || e.SecurityProtocol > 3
		})
	case *kraft.Topic:
		fit = fit && r.Name != "" && len(r.Name) < 250 && !strings.ContainsAny(r.Name, "/\x00")
	case *kraft.Config:
		fit = fit && slices.Contains([]int8{kraft.ConfigTopic, kraft.ConfigBroker, kraft.ConfigClientMetrics, kraft.ConfigGroup}, r.ResourceType)
	case *kraft.AccessControlEntry:
		fit = fit && r.ResourceType >= 2 && r.ResourceType <= 7 && (r.PatternType == 3 || r.PatternType == 4) &&
			strings.Contains(r.Principal, ":")
	case *kraft.UserScramCredential:
		fit = fit && (r.Mechanism == kraft.ScramSHA256 || r.Mechanism == kraft.ScramSHA512)
	case *kraft.PartitionChange:
		fit = fit && r.LeaderRecoveryState >= kraft.NoRecoveryChange && r.LeaderRecoveryState <= kraft.Recovering
	}
	if !fit {
		return fmt.Errorf("a broker cannot apply %.500s", fmt.Sprintf("%s %+v", entry.Type, record))
	}
	return nil
}

// leaves returns every exported field and element under v, and the slices that hold them.
func leaves(v reflect.Value) (all []reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.CanSet() {
			all = append(all, v)
		}
		if !v.IsNil() {
			all = append(all, leaves(v.Elem())...)
		}
	case reflect.Struct:
		for field, member := range v.Fields() {
			if field.IsExported() && field.Name != "Version" {
				all = append(all, leaves(member)...)
			}
		}
	case reflect.Slice:
		all = append(all, v)
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			all = append(all, leaves(v.Index(i))...)
		}
	default:
		all = append(all, v)
	}
	return all
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// mutate gives one part of a request a value from the edge of its type.
func mutate(random *rand.Rand, req kmsg.Request) {
	v := oneOf(random, leaves(reflect.ValueOf(req))...)
	switch {
	case v.CanInt():
		most := int64(math.MaxInt64) >> (64 - v.Type().Bits())
		v.SetInt(oneOf(random, -most-1, -2, -1, 0, 1, 2, 3, 4, 99, most, v.Int()+1, v.Int()-1))
	case v.CanUint():
		v.SetUint(oneOf[uint64](random, 0, 1, math.MaxUint16))
	case v.CanFloat():
		v.SetFloat(oneOf(random, 0, -1, 0.5, math.NaN(), math.Inf(1), math.MaxFloat64))
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		v.SetString(oneOf(random, "", " ", "*", "..", "a/b", "\x00", "-1", "1", "t", "u", v.String()+"\xff", v.String()+",",
			strings.Repeat("x", math.MaxInt16), strings.Repeat("x", math.MaxInt16+1)))
	case v.Kind() == reflect.Array:
		v.Set(reflect.ValueOf(oneOf(random, [16]byte{}, [16]byte{15: 1}, [16]byte{15: 2}, [16]byte{0: 1, 1: 2}, [16]byte{0: 9})))
	case v.Kind() == reflect.Slice:
		v.Set(oneOf(random, reflect.Zero(v.Type()), v.Slice(0, 0), v.Slice(0, v.Len()/2), reflect.AppendSlice(v, v)))
	default:
		v.SetZero()
	}
}

// frames encodes a request at a version, bare and in an Envelope.
func frames(req kmsg.Request, version int16) (bare, forwarded []byte, ok bool) {
	req.SetVersion(version)
	bare, err := wire.AppendRequest(nil, 1, "", req)
	if err != nil {
		return nil, nil, false
	}
	forwarded, err = wire.AppendRequest(nil, 1, "", wire.Seal(bare[4:], wire.Anonymous(netip.MustParseAddr("127.0.0.1"))))
	return bare, forwarded, err == nil
}

func TestMutatedRequestsDoNoHarm(t *testing.T) {
	t.Parallel()
	const rounds = 60
	g, random := startTarget(t), rand.New(rand.NewPCG(1, 1))
	served := g.conn.Served().ApiKeys
	for round := range rounds {
		g.restore(t)
		for _, i := range random.Perm(len(served)) {
			api := served[i]
			req := g.sample(t, api.ApiKey)
			for range 1 + random.IntN(2) {
				mutate(random, req)
			}
			bare, forwarded, ok := frames(req,
				oneOf(random, api.MaxVersion, api.MinVersion+int16(random.IntN(int(api.MaxVersion-api.MinVersion)+1))))
			if !ok {
				continue
			}
			if round%4 == 0 {
				bare[8+random.IntN(len(bare)-8)] ^= 1 << random.IntN(8)
			}
			g.exchange(t, bare)
			g.exchange(t, forwarded)
		}
		g.check(t)
	}
}

// FuzzFrames sends whatever bytes it is given, starting from valid requests.
func FuzzFrames(f *testing.F) {
	g := startTarget(f)
	g.restore(f)
	for _, api := range g.conn.Served().ApiKeys {
		bare, forwarded, _ := frames(g.sample(f, api.ApiKey), api.MaxVersion)
		f.Add(bare[4:])
		f.Add(forwarded[4:])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		g.exchange(t, padded(append(make([]byte, 4), body...), len(body)))
		g.check(t)
	})
}

// restore undoes what would keep the samples from getting far.
func (g *target) restore(t testing.TB) {
	t.Helper()
	send := func(req kmsg.Request) {
		_, err := g.conn.Request(context.Background(), req)
		harness.Check(t, err)
	}
	for id := int32(1); id <= 3; id++ {
		if b := g.FSM.Image().Broker(metadata.BrokerID(id)); b != nil && (!b.Active() || len(b.Dirs) < 2) {
			send(&kmsg.UnregisterBrokerRequest{BrokerID: id})
		}
		send(g.registration(id))
		send(g.heartbeat(id))
	}
	send(g.sample(t, kmsg.CreateTopics.Int16()))
	token, err := g.conn.Forward(context.Background(), g.sample(t, kmsg.CreateDelegationToken.Int16()), wire.Anonymous(netip.IPv6Loopback()))
	harness.Check(t, err)
	g.hmac = token.(*kmsg.CreateDelegationTokenResponse).HMAC
}
