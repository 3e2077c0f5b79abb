package topics

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
	"github.com/controllerd/controllerd/internal/rules/policy"
)

const metadataTopic = "__cluster_metadata"

// creation is a topic that has passed every check.
type creation struct {
	config map[string]string
	addition
}

// CreateTopics returns the job that decides a request. It fills in the response
// but for the topics' configs, which WithConfigs adds outside the writer.
func CreateTopics(caller request.Caller, req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse) Job {
	asks, repeated := metadata.Distinct(req.Topics, func(t *kmsg.CreateTopicsRequestTopic) string { return t.Topic })
	resp.Topics = make([]kmsg.CreateTopicsResponseTopic, len(asks))
	items, records := metadata.NewItems(len(asks)), int64(0)
	ahead := new(preparer)
	for i, ask := range asks {
		partitions := int64(len(ask.ReplicaAssignment)) + max(0, int64(ask.NumPartitions))
		records += int64(1+len(ask.Configs)) + partitions
		if !req.ValidateOnly {
			ahead.expect(i, partitions)
		}
	}
	items.Expect(records)
	newRun := func(dryRun bool) *creationRun {
		return &creationRun{
			spender: spender{Caller: caller, dryRun: dryRun}, validateOnly: req.ValidateOnly,
			asks: asks, repeated: repeated, results: resp.Topics, folded: map[string]string{}, ahead: ahead,
		}
	}
	runs := map[bool]*creationRun{}
	return func(r *Rules, d *metadata.Draft) bool {
		admit := func(i int) (addition, error) {
			c, err := newRun(true).batch(r, d).admit(i)
			return c.addition, err
		}
		return ahead.decide(r, d, items, admit, func(dryRun bool) metadata.Batch {
			if runs[dryRun] == nil {
				runs[dryRun] = newRun(dryRun)
			}
			return runs[dryRun].batch(r, d)
		})
	}
}

// creationRun is one pass over the topics of a request.
type creationRun struct {
	spender
	validateOnly bool
	asks         []*kmsg.CreateTopicsRequestTopic
	repeated     map[string]bool
	results      []kmsg.CreateTopicsResponseTopic
	folded       map[string]string // the admitted names that could collide, by how Kafka's metrics spell them
	ahead        *preparer
}

func (run *creationRun) batch(r *Rules, d *metadata.Draft) *creationBatch {
	return &creationBatch{
		creationRun: run, Rules: r, draft: d, placer: r.placer(&d.State),
		policy: r.Policy.For(&d.State, run.Caller, run.dryRun || run.validateOnly),
	}
}

// creationBatch gathers the topics that are created together. It implements metadata.Batch.
type creationBatch struct {
	*Rules
	*creationRun
	draft  *metadata.Draft
	placer *placer
	policy *policy.Policy

	admitted []creation
	records  int
}

func (b *creationBatch) Decide(i int) (records int) {
	result := &b.results[i]
	*result = kmsg.NewCreateTopicsResponseTopic()
	result.Topic = b.asks[i].Topic
	b.draft.Spend(len(b.asks[i].Configs)*metadata.ItemEffort + len(b.asks[i].ReplicaAssignment)*assignmentEffort)
	c, err := b.admit(i)
	if err != nil {
		result.ErrorCode, result.ErrorMessage = request.Outcome(err)
		return 0
	}
	result.TopicID, result.NumPartitions, result.ReplicationFactor = c.id, c.count, int16(c.width)
	records = 1 + len(c.config) + int(c.count)
	b.admitted = append(b.admitted, c)
	if strings.ContainsAny(c.name, "._") {
		b.folded[fold(c.name)] = c.name
	}
	b.records += records
	return records
}

func (b *creationBatch) admit(item int) (c creation, err error) {
	ask := b.asks[item]
	c.item, c.name = item, ask.Topic
	if b.repeated[c.name] {
		return c, errRepeated
	}
	if err := b.checkName(c.name); err != nil {
		return c, err
	}
	if c.config, err = b.checkConfig(ask); err != nil {
		return c, err
	}
	if c.layout, err = b.checkLayout(ask); err != nil {
		return c, err
	}
	if err := b.policy.Create(c.name, c.count, c.width, c.config); err != nil {
		return c, err
	}
	if err := b.spend(c.layout); err != nil {
		return c, err
	}
	c.id = b.newID(item)
	return c, nil
}

func (b *creationBatch) newID(item int) uuid.UUID {
	if ahead := b.ahead.prepared[item]; ahead != nil {
		return ahead.id
	}
	// Topics are stored in order of id, so those that are created together are then changed together.
	return uuid.Ordered(b.draft.Time, len(b.admitted), b.Random.Uint64())
}

func (b *creationBatch) Write() {
	if !b.validateOnly {
		b.draft.Atomically(b.records, func() { b.write(b.draft) })
	}
}

func (b *creationBatch) write(d *metadata.Draft) {
	mark := metadata.MarkOrigin{Origin: metadata.Origin{By: b.Name(), At: uint32(d.Time / 1000)}}
	for _, c := range b.admitted {
		d.Publish(&kraft.Topic{Name: c.name, TopicID: c.id})
		for _, key := range slices.Sorted(maps.Keys(c.config)) {
			d.Publish(&kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: c.name, Name: key, Value: new(c.config[key])})
		}
		b.ahead.write(b.Rules, d, c.addition, b.placer)
		if d.Format >= metadata.Format2 {
			mark.Topic = c.id
			d.Append(&mark)
		}
	}
}

func fold(name string) string { return strings.ReplaceAll(name, "_", ".") }

func (b *creationBatch) checkName(name string) error {
	if name == metadataTopic {
		return request.Refuse(kerr.InvalidRequest, "The name %s belongs to the metadata log.", metadataTopic)
	}
	if !b.May(kmsg.ACLOperationCreate, kmsg.ACLResourceTypeCluster, request.ClusterResource) &&
		!b.May(kmsg.ACLOperationCreate, kmsg.ACLResourceTypeTopic, name) {
		return request.Refuse(kerr.TopicAuthorizationFailed, "%s may not create this topic.", b.Name())
	}
	if err := request.CheckTopicName(name); err != nil {
		return err
	}
	if t := b.draft.TopicNamed(name); t != nil && t.Grace != nil {
		return request.Refuse(kerr.TopicAlreadyExists,
			"Topic '%s' is deleted, and keeps its name until its grace ends. `controllerd topics purge` frees it now.", name)
	} else if t != nil && t.Queued != nil {
		return request.Refuse(kerr.TopicAlreadyExists,
			"Topic '%s' will be deleted when its reassignment ends, and exists until then.", name)
	} else if t != nil {
		return request.Refuse(kerr.TopicAlreadyExists, "Topic '%s' already exists.", name)
	}
	other, collides := b.draft.Collision(name)
	if !collides {
		other, collides = b.folded[fold(name)]
	}
	if collides {
		return request.Refuse(kerr.InvalidTopicException,
			"Topic '%s' collides with '%s': metric names take '.' and '_' for the same.", name, other)
	}
	return nil
}

func (b *creationBatch) checkConfig(ask *kmsg.CreateTopicsRequestTopic) (map[string]string, error) {
	if len(ask.Configs) == 0 {
		return nil, nil
	}
	config := make(map[string]string, len(ask.Configs))
	for _, entry := range ask.Configs {
		if entry.Value == nil {
			return nil, request.Refuse(kerr.InvalidConfig, "Topic config %.200s has a null value.", entry.Name)
		}
		if err := ownconfig.Allow(b.draft.Format, entry.Name); err != nil {
			return nil, err
		}
		config[entry.Name] = *entry.Value
	}
	return config, b.Schema.For(features.Releases(&b.draft.State)).Validate(configdef.Topic, ask.Topic, config, nil)
}

func (b *creationBatch) checkLayout(ask *kmsg.CreateTopicsRequestTopic) (layout, error) {
	if len(ask.ReplicaAssignment) > 0 {
		return b.checkAssignment(ask)
	}
	l := layout{count: ask.NumPartitions, width: int(ask.ReplicationFactor)}
	if l.count == -1 {
		l.count = b.Partitions
	}
	if l.width == -1 {
		l.width = int(b.ReplicationFactor)
	}
	if l.width < 1 {
		return l, request.Refuse(kerr.InvalidReplicationFactor, "The replication factor must be positive, or -1 for the default.")
	}
	if l.count < 1 {
		return l, request.Refuse(kerr.InvalidPartitions, "The number of partitions must be positive, or -1 for the default.")
	}
	return l, b.placer.check(l.width)
}

func (b *creationBatch) checkAssignment(ask *kmsg.CreateTopicsRequestTopic) (l layout, err error) {
	if ask.NumPartitions != -1 || ask.ReplicationFactor != -1 {
		return l, request.Refuse(kerr.InvalidRequest,
			"With a manual assignment, the number of partitions and the replication factor must be -1.")
	}
	partitions := ask.ReplicaAssignment
	l = layout{count: int32(len(partitions)), width: len(partitions[0].Replicas), manual: make([][]metadata.BrokerID, len(partitions))}
	for _, p := range partitions {
		if p.Partition < 0 || p.Partition >= l.count || l.manual[p.Partition] != nil {
			return l, request.Refuse(kerr.InvalidReplicaAssignment, "The partitions must be numbered from 0, each once and without a gap.")
		}
		if l.manual[p.Partition], err = checkNewPartition(&b.draft.State, p.Replicas, l.width); err != nil {
			return l, err
		}
	}
	return l, nil
}
