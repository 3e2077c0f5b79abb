package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

// Load reads and checks a node's settings. Its error lists every problem, one
// a line, each with the key and the place that set it. Since a mistyped key is
// the usual cause of a missing one, it ends with the near misses.
func Load(sources Sources) (*Config, error) {
	r := &report{}
	if err := r.gather(sources); err != nil {
		return nil, err
	}
	d := &draft{}
	table := d.table()
	nearMisses := r.nearMisses(table)
	r.resolveProviders(table, sources.Environ)
	r.parse(table)

	d.resolveDirectory(r)
	d.resolveClusterID(r)
	d.resolveNode(r)
	d.resolveVoters(r, sources)
	d.resolveListeners(r)
	if sources.Standalone && len(d.Listeners) > 0 {
		d.Quorum.Voters = []Voter{{ID: d.Node.ID, Address: d.Listeners[0].Advertised}}
	}
	d.Properties = r.entries.values()
	d.resolveRules()
	d.resolveSchema(r)

	if len(r.problems) > 0 {
		return nil, errors.New(strings.Join(append(r.problems, nearMisses...), "\n"))
	}
	d.checkFounding(r)
	d.listSettings(r, table)
	d.Warnings = slices.Concat(nearMisses, r.warnings)
	return &d.Config, nil
}

// draft is a Config in the making, with the values that go into it only once
// they have been checked against each other.
type draft struct {
	Config
	logDirs, logDir   []string
	bound, advertised []endpoint
	initialVoters     []Voter
	listenerNames     []string
	protocols         map[string]string
	zooKeeper         bool
	autoRebalance     bool
	quotaWindows      int
	quotaWindowSize   time.Duration
	storedID          string // the cluster id in the directory, if it has one
}

// parse sets each typed value from its entry, or else from its default.
func (r *report) parse(table table) {
	for _, s := range table.settings() {
		key := r.entries.first(s.name, s.alias)
		e, set := r.entries[key]
		switch {
		case s.notice != "" && configdef.Trim(e.value) != "":
			r.warn(key, s.notice)
		case s.value.set == nil:
		case !set && s.required:
			r.refuse(s.name, "must be set, to "+s.value.want)
		case !set && s.fallback == "":
		case !set:
			if err := s.value.set(s.fallback); err != nil {
				r.refuse(s.name, "has a bad default: "+err.Error())
			}
		default:
			if err := s.value.set(configdef.Trim(e.value)); err != nil {
				r.refuse(key, err.Error())
			}
		}
	}
}

func (d *draft) resolveNode(r *report) {
	if d.zooKeeper {
		r.refuse("zookeeper.metadata.migration.enable",
			"controllerd cannot migrate from ZooKeeper: finish the migration with Kafka's controllers first")
	}
	if d.Metadata.MaxRetentionBytes < 0 {
		d.Metadata.MaxRetentionBytes = defaultRetentionBytes
		r.warn("metadata.max.retention.bytes", fmt.Sprintf("cannot be unlimited, so %d is used", defaultRetentionBytes))
	}
}

func (d *draft) resolveRules() {
	d.Rules.NodeID = d.Node.ID
	d.Rules.QuotaWindow = time.Duration(d.quotaWindows) * d.quotaWindowSize
	if !d.autoRebalance {
		d.Rules.RebalanceInterval = 0
	}
}

func (d *draft) resolveSchema(r *report) {
	var err error
	d.Schema, err = configdef.New(d.Properties)
	for _, problem := range configdef.Split(err) {
		r.refuse(problem.Key, problem.Reason)
	}
	if err != nil {
		return
	}
	for _, key := range r.entries.keys() {
		obstacle, found := d.Schema.Obstacle(configdef.OldestRelease, configdef.Broker, key, d.Properties[key])
		if found && d.Schema.Reads(key) {
			r.warn(key, fmt.Sprintf("does not suit Kafka %s: %s", obstacle.Release, obstacle.Reason))
		}
	}
}
