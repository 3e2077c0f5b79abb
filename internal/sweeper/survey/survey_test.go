package survey

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	topicrules "github.com/controllerd/controllerd/internal/rules/topics"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/acl"
)

const clusterID = "cluster"

// mock is a broker whose logs all run from 3 to 7. Each of its groups has a
// member on the topic "member-GROUP", and an offset on "offset-GROUP".
type mock struct {
	groups map[string]string                 // types by name
	alter  func(kmsg.Response) kmsg.Response // nil closes the connection
}

func (m *mock) listen(t testing.TB) uint16 {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			m.serve(conn)
		}
	})
	return uint16(listener.Addr().(*net.TCPAddr).Port)
}

func (m *mock) serve(conn net.Conn) {
	defer conn.Close()
	for {
		frame, err := wire.ReadFrame(conn, nil, 1<<30)
		if err != nil {
			return
		}
		header, req, err := wire.ParseRequest(frame)
		if err != nil {
			return
		}
		resp := m.answer(req)
		if m.alter != nil {
			resp = m.alter(resp)
		}
		if resp == nil {
			return
		}
		resp.SetVersion(header.Version)
		if frame, err = wire.AppendResponse(nil, header, resp); err != nil {
			return
		}
		_, _ = conn.Write(frame) // the next read fails too
	}
}

func each[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func member(group string) []string { return []string{"member-" + group} }

func (m *mock) answer(request kmsg.Request) kmsg.Response {
	switch req := request.(type) {
	case *kmsg.ApiVersionsRequest:
		resp := new(kmsg.ApiVersionsResponse)
		for key := range int16(100) {
			resp.ApiKeys = append(resp.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MaxVersion: 20})
		}
		return resp
	case *kmsg.MetadataRequest:
		return &kmsg.MetadataResponse{ClusterID: new(clusterID)}
	case *kmsg.ListOffsetsRequest:
		return &kmsg.ListOffsetsResponse{Topics: each(req.Topics, func(t kmsg.ListOffsetsRequestTopic) kmsg.ListOffsetsResponseTopic {
			return kmsg.ListOffsetsResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions, func(
				p kmsg.ListOffsetsRequestTopicPartition,
			) kmsg.ListOffsetsResponseTopicPartition {
				return kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, Offset: 11 + 4*p.Timestamp}
			})}
		})}
	case *kmsg.DescribeConfigsRequest:
		config := kmsg.DescribeConfigsResponseResourceConfig{Name: req.Resources[0].ConfigNames[0], Value: new("delete")}
		return &kmsg.DescribeConfigsResponse{Resources: []kmsg.DescribeConfigsResponseResource{
			{Configs: []kmsg.DescribeConfigsResponseResourceConfig{config}},
		}}
	case *kmsg.DescribeLogDirsRequest:
		logs := []kmsg.DescribeLogDirsResponseDirTopicPartition{{Size: 10}, {Size: 4, IsFuture: true}, {Partition: 1, Size: 200}, {Partition: 9}}
		topics := []kmsg.DescribeLogDirsResponseDirTopic{{Topic: "t0", Partitions: logs}, {Topic: "stray", Partitions: logs}}
		return &kmsg.DescribeLogDirsResponse{Dirs: []kmsg.DescribeLogDirsResponseDir{{Topics: topics}}}
	case *kmsg.ListGroupsRequest:
		return &kmsg.ListGroupsResponse{Groups: each(slices.Sorted(maps.Keys(m.groups)), func(g string) kmsg.ListGroupsResponseGroup {
			return kmsg.ListGroupsResponseGroup{Group: g, GroupType: m.groups[g]}
		})}
	case *kmsg.OffsetFetchRequest:
		return &kmsg.OffsetFetchResponse{Groups: each(req.Groups, func(g kmsg.OffsetFetchRequestGroup) kmsg.OffsetFetchResponseGroup {
			return kmsg.OffsetFetchResponseGroup{Group: g.Group, Topics: []kmsg.OffsetFetchResponseGroupTopic{
				{Topic: "offset-" + g.Group, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Partition: 1, Offset: 5}}},
			}}
		})}
	case *kmsg.DescribeShareGroupOffsetsRequest:
		return &kmsg.DescribeShareGroupOffsetsResponse{Groups: each(req.Groups, func(
			g kmsg.DescribeShareGroupOffsetsRequestGroup,
		) kmsg.DescribeShareGroupOffsetsResponseGroup {
			return kmsg.DescribeShareGroupOffsetsResponseGroup{GroupID: g.GroupID, Topics: []kmsg.DescribeShareGroupOffsetsResponseGroupTopic{
				{Topic: "offset-" + g.GroupID, Partitions: []kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition{{Partition: 1, StartOffset: 5}}},
			}}
		})}
	}
	return describeMembers(request)
}

func describeMembers(request kmsg.Request) kmsg.Response {
	switch req := request.(type) {
	case *kmsg.DescribeGroupsRequest:
		return &kmsg.DescribeGroupsResponse{Groups: each(req.Groups, func(g string) kmsg.DescribeGroupsResponseGroup {
			subscription := kmsg.ConsumerMemberMetadata{Version: 3, Topics: member(g)}
			members := []kmsg.DescribeGroupsResponseGroupMember{{ProtocolMetadata: subscription.AppendTo(nil)}}
			return kmsg.DescribeGroupsResponseGroup{Group: g, State: "Stable", ProtocolType: "consumer", Members: members}
		})}
	case *kmsg.ConsumerGroupDescribeRequest:
		return &kmsg.ConsumerGroupDescribeResponse{Groups: each(req.Groups, func(g string) kmsg.ConsumerGroupDescribeResponseGroup {
			byRegexp := kmsg.Assignment{TopicPartitions: []kmsg.AssignmentTopicPartition{{Topic: member(g)[0]}}}
			return kmsg.ConsumerGroupDescribeResponseGroup{
				Group: g, Members: []kmsg.ConsumerGroupDescribeResponseGroupMember{{TargetAssignment: byRegexp}},
			}
		})}
	case *kmsg.ShareGroupDescribeRequest:
		return &kmsg.ShareGroupDescribeResponse{Groups: each(req.GroupIDs, func(g string) kmsg.ShareGroupDescribeResponseGroup {
			return kmsg.ShareGroupDescribeResponseGroup{
				GroupID: g, Members: []kmsg.ShareGroupDescribeResponseGroupMember{{SubscribedTopicNames: member(g)}},
			}
		})}
	case *kmsg.StreamsGroupDescribeRequest:
		return &kmsg.StreamsGroupDescribeResponse{Groups: each(req.Groups, func(g string) kmsg.StreamsGroupDescribeResponseGroup {
			parts := []kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{{SourceTopics: member(g)}}
			return kmsg.StreamsGroupDescribeResponseGroup{Group: g, Topology: &kmsg.StreamsGroupDescribeResponseGroupTopology{Subtopologies: parts}}
		})}
	}
	return nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster returns a state with the mocks as its brokers, an offsets topic and others.
func cluster(t testing.TB, topics, partitions int, mocks ...*mock) *metadata.State {
	d := metadata.NewDraft(metadata.Empty(), 0, metadata.DefaultLimits())
	d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MinLevel)})
	for id, m := range mocks {
		d.Publish(&kraft.RegisterBroker{
			BrokerID: int32(id), Endpoints: []kraft.Endpoint{{Name: "PLAINTEXT", Host: "127.0.0.1", Port: m.listen(t)}},
		})
	}
	add := func(name string, size, first int) {
		record := &metadata.AddPartitions{Topic: uuid.New(), Partitions: make([]metadata.Partition, size)}
		for i := range record.Partitions {
			p := &record.Partitions[i]
			p.Leader = metadata.BrokerID((first + i) % len(mocks))
			p.Replicas = []metadata.Replica{{Broker: p.Leader, State: metadata.ReplicaOnline, Roles: metadata.InISR}}
		}
		d.Publish(&kraft.Topic{Name: name, TopicID: record.Topic})
		d.Append(record)
	}
	add(inactivity.OffsetsTopic, 50, 0)
	for i := range topics {
		add(fmt.Sprint("t", i), partitions, i)
	}
	s, _, err := d.Finish()
	check(t, err)
	return s
}

func take(t *testing.T, s *metadata.State, properties map[string]string) *inactivity.Survey {
	client, err := New(properties, hclog.NewNullLogger())
	check(t, err)
	client.retryBackoff = 0
	return client.Take(t.Context(), clusterID, s, []*metadata.Topic{s.TopicNamed("t0")})
}

var everyType = map[string]string{"classic": "Classic", "consumer": "Consumer", "share": "Share", "streams": "Streams"}

func TestGroupsOfEveryTypeAreSeen(t *testing.T) {
	s := cluster(t, 1, 2, &mock{groups: everyType}, new(mock))
	v := take(t, s, nil)
	logs := v.Logs[s.TopicNamed("t0").ID]
	if v.Blind != "" || !slices.Equal(logs, slices.Repeat([]inactivity.Log{{Start: 3, End: 7, Known: true}}, 2)) {
		t.Errorf("the logs are %v, and the blindness %q", logs, v.Blind)
	}
	for group := range everyType {
		got := fmt.Sprint(v.Subscriptions["member-"+group], v.Subscriptions["offset-"+group])
		if got != fmt.Sprintf("[{%s map[]}] [{%[1]s map[1:5]}]", group) {
			t.Errorf("group %s gives %s", group, got)
		}
	}
}

func altering[R kmsg.Response](change func(R)) func(kmsg.Response) kmsg.Response {
	return func(resp kmsg.Response) kmsg.Response {
		if typed, ok := resp.(R); ok {
			change(typed)
		}
		return resp
	}
}

func TestAPartialAnswerAboutGroupsBlindsTheSurvey(t *testing.T) {
	loading := kerr.CoordinatorLoadInProgress.Code
	for name, alter := range map[string]func(kmsg.Response) kmsg.Response{
		"hangs up":        func(kmsg.Response) kmsg.Response { return nil },
		"another cluster": altering(func(r *kmsg.MetadataResponse) { r.ClusterID = new("other") }),
		"lacks an API":    altering(func(r *kmsg.ApiVersionsResponse) { r.ApiKeys = r.ApiKeys[:kmsg.ShareGroupDescribe] }),
		"list fails":      altering(func(r *kmsg.ListGroupsResponse) { r.ErrorCode = loading }),
		"unknown type":    altering(func(r *kmsg.ListGroupsResponse) { r.Groups[0].GroupType = "novel" }),
		"rebalancing":     altering(func(r *kmsg.DescribeGroupsResponse) { r.Groups[0].State = "PreparingRebalance" }),
		"garbled member":  altering(func(r *kmsg.DescribeGroupsResponse) { r.Groups[0].Members[0].ProtocolMetadata = []byte{0, 1, 2} }),
		"group left out":  altering(func(r *kmsg.ConsumerGroupDescribeResponse) { r.Groups = nil }),
		"group refused":   altering(func(r *kmsg.ShareGroupDescribeResponse) { r.Groups[0].ErrorCode = loading }),
		"offset refused": altering(func(r *kmsg.DescribeShareGroupOffsetsResponse) {
			r.Groups[0].Topics[0].Partitions[0].ErrorCode = loading
		}),
		"not yet a coordinator": altering(func(r *kmsg.OffsetFetchResponse) {
			if last := &r.Groups[len(r.Groups)-1]; strings.Contains(last.Group, "probe") {
				last.ErrorCode = kerr.NotCoordinator.Code
			}
		}),
	} {
		if v := take(t, cluster(t, 1, 2, new(mock), &mock{groups: everyType, alter: alter}), nil); !strings.HasPrefix(v.Blind, "broker 1: ") {
			t.Errorf("%s: the blindness is %q", name, v.Blind)
		}
	}
}

func TestBrokersTellTheirDefaultCleanupIfAllowed(t *testing.T) {
	refusing := func(code *kerr.Error) *mock {
		return &mock{alter: altering(func(r *kmsg.DescribeConfigsResponse) {
			r.Resources[0] = kmsg.DescribeConfigsResponseResource{ErrorCode: code.Code}
		})}
	}
	v := take(t, cluster(t, 1, 1, new(mock), refusing(kerr.ClusterAuthorizationFailed)), nil)
	if v.Blind != "" || !slices.Equal(v.DefaultCleanups, []string{"delete"}) {
		t.Errorf("the defaults are %q, and the blindness %q", v.DefaultCleanups, v.Blind)
	}
	if v := take(t, cluster(t, 1, 1, refusing(kerr.UnknownServerError)), nil); !strings.Contains(v.Blind, "log.cleanup.policy") {
		t.Errorf("the blindness is %q", v.Blind)
	}
}

func TestASizeIsOfEveryReplicaOrUnknown(t *testing.T) {
	client, err := New(nil, hclog.NewNullLogger())
	check(t, err)
	s := cluster(t, 1, 2, new(mock), new(mock))
	if sizes := client.Measure(t.Context(), clusterID, s); len(sizes) != 1 || sizes[s.TopicNamed("t0").ID] != 210 {
		t.Errorf("the sizes are %v", sizes)
	}
	s = cluster(t, 1, 2, new(mock), &mock{alter: altering(func(r *kmsg.DescribeLogDirsResponse) { r.Dirs = nil })})
	if sizes := client.Measure(t.Context(), clusterID, s); len(sizes) != 0 {
		t.Errorf("with one replica untold, the sizes are %v", sizes)
	}
}

func TestARebalanceIsWaitedOut(t *testing.T) {
	left := 2
	alter := altering(func(r *kmsg.DescribeGroupsResponse) {
		left--
		if left >= 0 {
			r.Groups[0].State, r.Groups[0].Members = "CompletingRebalance", nil
		}
	})
	v := take(t, cluster(t, 1, 1, &mock{groups: everyType, alter: alter}), nil)
	if v.Blind != "" || len(v.Subscriptions["member-classic"]) != 1 {
		t.Errorf("the survey is %+v", v)
	}
}

func TestARefusedOrMissingPartitionIsUnknown(t *testing.T) {
	s := cluster(t, 1, 3, &mock{alter: altering(func(r *kmsg.ListOffsetsResponse) {
		r.Topics[0].Partitions = r.Topics[0].Partitions[:2]
		r.Topics[0].Partitions[0].ErrorCode = kerr.FencedLeaderEpoch.Code
	})})
	if logs := take(t, s, nil).Logs[s.TopicNamed("t0").ID]; logs[0].Known || !logs[1].Known || logs[2].Known {
		t.Errorf("the logs are %v", logs)
	}
}

func TestACLsMustShowEveryGroupAndTopic(t *testing.T) {
	s, guarded := *cluster(t, 1, 1, new(mock)), map[string]string{"authorizer.class.name": acl.StandardAuthorizer}
	grant := func(kind kmsg.ACLResourceType, name string, permission kmsg.ACLPermissionType) {
		d := metadata.NewDraft(&s, 0, metadata.DefaultLimits())
		d.Publish(&kraft.AccessControlEntry{
			ID: uuid.New(), ResourceType: int8(kind), ResourceName: name, PatternType: int8(kmsg.ACLResourcePatternTypeLiteral),
			Principal: "User:ANONYMOUS", Host: "127.0.0.1", Operation: int8(kmsg.ACLOperationDescribe), PermissionType: int8(permission),
		})
		next, _, err := d.Finish()
		check(t, err)
		s = *next
	}
	want := func(blindness string) {
		t.Helper()
		if got := take(t, &s, guarded).Blind; !strings.Contains(got, blindness) || blindness == "" && got != "" {
			t.Errorf("the blindness is %q, want %q", got, blindness)
		}
	}
	want("describe every group")
	grant(kmsg.ACLResourceTypeGroup, "*", kmsg.ACLPermissionTypeAllow)
	want("describe every topic")
	grant(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLPermissionTypeAllow)
	want("")
	grant(kmsg.ACLResourceTypeGroup, "secret", kmsg.ACLPermissionTypeDeny)
	want("describe every group")
}

// BenchmarkSweep surveys 100,000 partitions and 1,200 groups on six mock
// brokers in this process, and judges every topic.
func BenchmarkSweep(b *testing.B) {
	for _, topics := range []int{2000, 100_000} {
		b.Run(fmt.Sprint("topics=", topics), func(b *testing.B) {
			var mocks []*mock
			for id := range 6 {
				mocks = append(mocks, &mock{groups: map[string]string{}})
				for g := range 200 {
					mocks[id].groups[fmt.Sprint(id, "-", g)] = []string{"classic", "consumer"}[g%2]
				}
			}
			s, rules := cluster(b, topics, 100_000/topics, mocks...), inactivity.Rules{Log: hclog.NewNullLogger()}
			schema, err := configdef.New(nil)
			check(b, err)
			rules.Topics = &topicrules.Rules{Schema: schema}
			client, err := New(nil, rules.Log)
			check(b, err)
			settings, err := rules.Config.Settings(s)
			check(b, err)
			sweepOnce := func() {
				sweep := rules.Sweep(client.Take(b.Context(), clusterID, s, settings.Subjects(s)), 0)
				for done := false; !done; {
					d := metadata.NewDraft(s, 1, metadata.DefaultLimits())
					done = sweep.Step(d)
					s, _, err = d.Finish()
					check(b, err)
				}
			}
			sweepOnce() // it takes two to tell that nothing is written
			for b.Loop() {
				sweepOnce()
			}
			b.ReportMetric(float64(client.Requests())/float64(b.N+1), "requests/op")
			if inactivity.Counts(s)["idle"] != topics {
				b.Fatalf("the topics are %v", inactivity.Counts(s))
			}
		})
	}
}
