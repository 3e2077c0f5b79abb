package features

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// The upgrade types of UpdateFeatures.
const (
	upgrade int8 = 1 + iota
	safeDowngrade
	unsafeDowngrade
)

// Rules are the rules by which operators change levels (KIP-584, KIP-778).
type Rules struct {
	NodeID  int32
	MinISR  int // the node's own, which becomes the cluster's with ELR
	Machine *statemachine.Machine
}

// Update decides a request: all of its levels, or none. members are the ids of
// the quorum, each of which must support the levels.
func (r Rules) Update(d *metadata.Draft, members []int32, req *kmsg.UpdateFeaturesRequest) error {
	asks := latest(req)
	proposed := d.Features()
	for _, ask := range asks {
		proposed[ask.Feature] = ask.MaxVersionLevel
	}
	var levels []kraft.FeatureLevel
	for _, ask := range asks {
		reason := r.unsupported(&d.State, members, ask.Feature, ask.MaxVersionLevel)
		if reason == "" {
			reason = forbidden(&d.State, ask, proposed)
		}
		if reason != "" {
			return request.Refuse(kerr.InvalidUpdateVersion, "Cannot set %.200s to %d: %s.", ask.Feature, ask.MaxVersionLevel, reason)
		}
		if ask.Feature != KRaftVersion {
			levels = append(levels, kraft.FeatureLevel{Name: ask.Feature, Level: ask.MaxVersionLevel})
		}
	}
	if err := d.Format.AllowsLevel(kraft.Level(proposed[kraft.MetadataVersion])); err != nil {
		return err
	}
	var stale []metadata.PartitionID
	if d.ELREnabled() && proposed[metadata.ELRFeature] == 0 {
		stale = statemachine.AllEligible(d)
	}
	if err := checkNeedless(&d.State, stale); err != nil || req.ValidateOnly {
		return err
	}
	overrides := minISROverrides(&d.State, proposed[metadata.ELRFeature] > 0)
	d.Atomically(len(stale)+len(overrides)+len(levels)+1, func() {
		r.Machine.ForgetEligible(d, stale)
		for _, resource := range overrides {
			d.Publish(&kraft.Config{ResourceType: kraft.ConfigBroker, ResourceName: resource.Name, Name: MinISRKey})
		}
		Finalize(d, levels, r.MinISR)
	})
	return nil
}

// latest returns the last update of each feature, with its upgrade type filled
// in, and metadata.version first because others depend on it.
func latest(req *kmsg.UpdateFeaturesRequest) (asks []kmsg.UpdateFeaturesRequestFeatureUpdate) {
	seen := map[string]bool{}
	for _, ask := range slices.Backward(req.FeatureUpdates) {
		if req.Version == 0 {
			ask.UpgradeType = upgrade
			if ask.AllowDowngrade {
				ask.UpgradeType = safeDowngrade
			}
		}
		switch {
		case seen[ask.Feature]:
		case ask.Feature == kraft.MetadataVersion:
			asks = slices.Insert(asks, 0, ask)
		default:
			asks = append(asks, ask)
		}
		seen[ask.Feature] = true
	}
	return asks
}

// unsupported names a node that could not run at a level, or returns "".
func (r Rules) unsupported(s *metadata.State, members []int32, name string, level int16) string {
	lacks := func(kind string, id int32, declared []kraft.Feature) string {
		if f := Range(declared, name); level < f.MinVersion || level > f.MaxVersion {
			return fmt.Sprintf("%s %d supports %d to %d", kind, id, f.MinVersion, f.MaxVersion)
		}
		return ""
	}
	if !slices.ContainsFunc(Supported(), func(f kraft.Feature) bool { return f.Name == name }) {
		return "there is no such feature"
	}
	reasons := []string{lacks("controller", r.NodeID, Supported())}
	for _, b := range s.Brokers() {
		reasons = append(reasons, lacks("broker", int32(b.ID), b.Features))
	}
	for _, id := range members {
		switch c := s.Controller(id); {
		case id == r.NodeID:
		case c == nil:
			reasons = append(reasons, fmt.Sprintf("controller %d has not registered, and may not support it", id))
		default:
			reasons = append(reasons, lacks("controller", id, c.Features))
		}
	}
	return cmp.Or(reasons...)
}

// forbidden says why the cluster cannot move to a level that all nodes support, or returns "".
func forbidden(s *metadata.State, ask kmsg.UpdateFeaturesRequestFeatureUpdate, proposed map[string]int16) string {
	from, to := s.Feature(ask.Feature), ask.MaxVersionLevel
	if ask.Feature == KRaftVersion {
		from = s.KRaftVersion
	}
	lowest := lowestDowngrade(s.Level())
	switch {
	case ask.UpgradeType < upgrade || ask.UpgradeType > unsafeDowngrade:
		return "the upgrade type is unknown"
	case to < from && ask.UpgradeType == upgrade:
		return fmt.Sprintf("it is at %d, so this must be asked for as a downgrade", from)
	case to > from && ask.UpgradeType != upgrade && !ask.AllowDowngrade:
		return fmt.Sprintf("it is at %d, so this is not a downgrade", from)
	case ask.Feature == KRaftVersion && to != from:
		return "the quorum's members can always change"
	case ask.Feature == kraft.MetadataVersion && to < int16(lowest):
		return fmt.Sprintf("a downgrade below %s might lose metadata, and is refused even as unsafe", lowest)
	case ask.Feature == metadata.ELRFeature && to > 0 && proposed[kraft.MetadataVersion] < int16(kraft.LevelELR):
		return fmt.Sprintf("it needs metadata.version %s", kraft.LevelELR)
	}
	return ""
}

// lowestDowngrade returns the last level, up to the cluster's, that changed what the log can hold.
func lowestDowngrade(level kraft.Level) kraft.Level {
	for level > kraft.MinLevel && !level.ChangesMetadata() {
		level--
	}
	return level
}

// checkNeedless refuses to forget an ELR that is the only trace of who holds a
// partition's messages.
func checkNeedless(s *metadata.State, ids []metadata.PartitionID) error {
	for _, id := range ids {
		if t := s.Topic(id.Topic); t.Partition(id.Index).Count(metadata.InISR) == 0 {
			return request.Refuse(kerr.InvalidUpdateVersion,
				"Cannot set %s to 0: %s-%d has an empty ISR, and would need an unclean election. Bring it online first.",
				metadata.ELRFeature, t.Name, id.Index)
		}
	}
	return nil
}

// minISROverrides returns the nodes that must lose their own minimum.
func minISROverrides(s *metadata.State, elr bool) []metadata.Resource {
	return slices.DeleteFunc(s.Configured(), func(r metadata.Resource) bool {
		_, set := s.Config(r).Get(MinISRKey)
		return !elr || !set || r.Type != kmsg.ConfigResourceTypeBroker || r == metadata.ClusterDefault
	})
}
