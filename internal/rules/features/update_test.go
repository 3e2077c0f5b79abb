package features_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/features"
)

func TestUpdate(t *testing.T) {
	const version, elr, upgrade, downgrade, unsafe = kraft.MetadataVersion, metadata.ELRFeature, 1, 2, 3
	upTo := func(level kraft.Level) []kraft.Feature {
		supported := features.Supported()
		supported[0].MaxVersion = int16(level)
		return supported
	}
	c, members := metadatatest.New(t, features.Defaults(kraft.MinLevel)...), []int32{7, 8}
	update := func(name string, level int16, kind int8, reason string, more ...kmsg.UpdateFeaturesRequestFeatureUpdate) []kraft.Type {
		t.Helper()
		var err error
		asks := slices.Concat([]kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: name, MaxVersionLevel: level, UpgradeType: kind}}, more)
		written := c.Do(func(d *metadata.Draft) {
			err = features.Rules{NodeID: 7, MinISR: 2, Machine: c.Machine}.Update(d, members,
				&kmsg.UpdateFeaturesRequest{Version: 2, FeatureUpdates: asks})
		})
		if reason == "" && (err != nil || c.Feature(name) != level) ||
			reason != "" && (!errors.Is(err, kerr.InvalidUpdateVersion) || !strings.Contains(err.Error(), reason) || len(written) > 0) {
			t.Errorf("%s=%d: %v, want %q; wrote %v", name, level, err, reason, written)
		}
		return written
	}
	update(version, 22, upgrade, "controller 8 has not registered")
	c.Publish(&kraft.KRaftVersion{Level: 1}, &kraft.RegisterController{ControllerID: 8, Features: upTo(30)},
		&kraft.RegisterController{ControllerID: 9}, // has left the quorum
		&kraft.RegisterBroker{BrokerID: 1, Fenced: true, Features: upTo(31)},
		&kraft.Config{ResourceType: kraft.ConfigBroker, ResourceName: "1", Name: features.MinISRKey, Value: new("3")})
	update(version, 34, upgrade, "controller 7 supports")
	update(version, 32, upgrade, "broker 1 supports")
	update(version, 31, upgrade, "controller 8 supports")
	update(version, 22, downgrade, "not a downgrade")
	update(version, 22, 0, "type is unknown")
	update("other", 0, upgrade, "no such feature")
	update(features.KRaftVersion, 0, unsafe, "members can always change")
	update(elr, 1, upgrade, "needs metadata.version")
	update(version, 22, upgrade, "supports",
		kmsg.UpdateFeaturesRequestFeatureUpdate{Feature: "group.version", MaxVersionLevel: 9, UpgradeType: upgrade})

	update(elr, 1, upgrade, "", kmsg.UpdateFeaturesRequestFeatureUpdate{Feature: version, MaxVersionLevel: 29, UpgradeType: upgrade})
	if minISR, _ := c.Config(metadata.ClusterDefault).Get(features.MinISRKey); minISR != "2" ||
		len(c.Config(metadata.NodeResource(1))) > 0 {
		t.Errorf("with ELR the cluster's minimum is %q, and the broker has %v", minISR, c.Config(metadata.NodeResource(1)))
	}
	update(version, 23, upgrade, "as a downgrade")
	update(version, 23, downgrade, "")
	update(version, 22, unsafe, "might lose metadata")
	update(version, 30, upgrade, "")
	update(version, 29, unsafe, "might lose metadata")

	c.AddTopic("thin", metadata.InISR, metadata.InELR)
	if written := update(elr, 0, downgrade, ""); !slices.Equal(written, []kraft.Type{kraft.TypePartitionChange, kraft.TypeFeatureLevel}) {
		t.Errorf("turning ELR off wrote %v", written)
	}
	update(elr, 1, upgrade, "")
	c.AddTopic("offline", metadata.InELR)
	update(elr, 0, downgrade, "offline-0 has an empty ISR")
}

func TestVersion0AndValidateOnly(t *testing.T) {
	c := metadatatest.New(t, features.Defaults(kraft.MaxLevel)...)
	for i, step := range []struct {
		version           int16
		downgrade, dryRun bool
		want              error
		level             int16
	}{{0, false, false, kerr.InvalidUpdateVersion, 1}, {1, false, true, nil, 1}, {0, true, false, nil, 0}} {
		req := &kmsg.UpdateFeaturesRequest{Version: step.version, ValidateOnly: step.dryRun,
			FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{
				{Feature: "group.version", AllowDowngrade: step.downgrade, UpgradeType: 2},
			}}
		var err error
		c.Do(func(d *metadata.Draft) { err = features.Rules{}.Update(d, nil, req) })
		if !errors.Is(err, step.want) || c.Feature("group.version") != step.level {
			t.Errorf("step %d: %v, and level %d", i, err, c.Feature("group.version"))
		}
	}
}
