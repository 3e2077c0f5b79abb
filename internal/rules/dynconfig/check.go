package dynconfig

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

const (
	cordonedKey = "cordoned.log.dirs"
	// maxKeys bounds a resource's keys, and those in one change to it. A broker
	// may have any key at all, and each record copies the whole configuration.
	maxKeys = 2000
)

var errTooManyKeys = request.Refuse(kerr.PolicyViolation, "A resource may have at most %d keys, and a request may change as many.", maxKeys)

func checkType(kind kmsg.ConfigResourceType) error {
	switch kind {
	case kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeGroupConfig:
		return nil
	case kmsg.ConfigResourceTypeBrokerLogger:
		return request.Refuse(kerr.InvalidRequest, "Only IncrementalAlterConfigs changes log levels.")
	}
	return request.Refuse(kerr.UnsupportedVersion, "Resource type %d is unknown.", kind)
}

// check judges the configuration that the edits would leave.
func (b *batch) check(r metadata.Resource, current metadata.Config, values edits) error {
	if r.Type == kmsg.ConfigResourceTypeBroker {
		if err := b.checkMinISR(r, values); err != nil {
			return err
		}
		if err := b.checkCordon(current, values); err != nil {
			return err
		}
	}
	if r.Type == kmsg.ConfigResourceTypeTopic && r.Name != "" {
		if err := request.CheckTopicName(r.Name); err != nil {
			return err
		}
	}
	merged := current.Map()
	for key, value := range values {
		delete(merged, key)
		if value == nil {
			continue
		}
		if err := ownconfig.Allow(b.draft.Format, key); err != nil {
			return err
		}
		merged[key] = *value
	}
	if len(values) > maxKeys || len(merged) > max(maxKeys, len(current)) {
		return errTooManyKeys
	}
	schema := b.Schema.For(features.Releases(&b.draft.State))
	if err := schema.Validate(configdef.Resource(r.Type), r.Name, merged, current.Map()); err != nil {
		return err
	}
	if err := b.checkObeyed(r, current, values); err != nil {
		return err
	}
	if err := checkExists(&b.draft.State, r); err != nil {
		return err
	}
	return b.policy.Configure(r, current.Get, configdef.Map(merged))
}

// checkMinISR keeps one minimum for the controller and all brokers, which is
// what makes a replica in the ELR safe to elect.
func (b *batch) checkMinISR(r metadata.Resource, values edits) error {
	switch value, written := values[features.MinISRKey]; {
	case !written || !b.draft.ELREnabled():
		return nil
	case r != metadata.ClusterDefault:
		return request.Refuse(kerr.InvalidConfig, "While eligible leader replicas are on, a broker cannot have its own %s.",
			features.MinISRKey)
	case value == nil:
		return request.Refuse(kerr.InvalidConfig, "While eligible leader replicas are on, the cluster's %s cannot be removed.",
			features.MinISRKey)
	}
	return nil
}

// checkCordon lets only a broker add to its cordoned directories, because only
// it knows their paths. Anyone may lift a cordon, as when the broker is down.
func (b *batch) checkCordon(current metadata.Config, values edits) error {
	value, written := values[cordonedKey]
	if written && b.draft.Level() < kraft.LevelCordonedDirs {
		return request.Refuse(kerr.InvalidConfig, "%s needs metadata.version %s.", cordonedKey, kraft.LevelCordonedDirs)
	}
	if value == nil || b.forwarded {
		return nil
	}
	old, _ := current.Get(cordonedKey)
	cordoned := slices.Sorted(slices.Values(configdef.SplitList(old)))
	for _, dir := range configdef.SplitList(*value) {
		if _, found := slices.BinarySearch(cordoned, dir); !found {
			return request.Refuse(kerr.InvalidConfig, "A controller can only take directories out of %s. Ask the broker to add %.200q.",
				cordonedKey, dir)
		}
	}
	return nil
}

// checkExists takes a resource whose name the schema has passed.
func checkExists(s *metadata.State, r metadata.Resource) error {
	switch {
	case r.Type == kmsg.ConfigResourceTypeTopic && s.TopicNamed(r.Name) == nil:
		return request.Refuse(kerr.UnknownTopicOrPartition, "Topic %.250q does not exist.", r.Name)
	case r.Type == kmsg.ConfigResourceTypeBroker && r != metadata.ClusterDefault:
		if id := nodeID(r); s.Broker(metadata.BrokerID(id)) == nil && !isController(s, r) {
			return request.Refuse(kerr.BrokerIDNotRegistered, "No broker or controller has the id %d.", id)
		}
	}
	return nil
}

// nodeID returns the id that a node's resource names.
func nodeID(r metadata.Resource) int32 {
	id, _ := configdef.ParseInt(r.Name, 32)
	return int32(id)
}
