package preflight

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/settings"
)

// brokerFile is a broker's own settings.
type brokerFile struct {
	id         int32
	name       string // for the report
	properties map[string]string
}

func readBrokerFile(path string) (brokerFile, error) {
	properties, err := settings.ReadProperties(path)
	if err != nil {
		return brokerFile{}, err
	}
	f := brokerFile{properties: properties}
	if !slices.Contains(f.list("process.roles"), "broker") {
		return f, fmt.Errorf("%s: process.roles does not name the broker role", path)
	}
	id, ok := configdef.ParseInt(f.get("node.id", "broker.id"), 32)
	if !ok {
		return f, fmt.Errorf("%s: node.id is not a number", path)
	}
	f.id, f.name = int32(id), fmt.Sprintf("broker %d (%s)", id, path)
	return f, nil
}

// get returns the value of the first of the keys that has one.
func (f brokerFile) get(keys ...string) string {
	for _, key := range keys {
		if value := configdef.Trim(f.properties[key]); value != "" {
			return value
		}
	}
	return ""
}

func (f brokerFile) list(key string) []string { return configdef.SplitList(f.get(key)) }

// listener returns the name by which the broker knows the controllers' listener.
func (f brokerFile) listener() string {
	first, _, _ := strings.Cut(f.get("controller.listener.names"), ",")
	return strings.ToUpper(configdef.Trim(first))
}

// staticVoters returns the addresses in controller.quorum.voters.
func (f brokerFile) staticVoters() map[int32]string {
	voters := map[int32]string{}
	for _, item := range f.list("controller.quorum.voters") {
		idText, address, _ := strings.Cut(item, "@")
		if id, err := strconv.ParseInt(idText, 10, 32); err == nil {
			voters[int32(id)] = address
		}
	}
	return voters
}

func (c *checker) checkBrokerFiles(paths []string) {
	checked := map[metadata.BrokerID]bool{}
	for _, path := range paths {
		f, err := readBrokerFile(path)
		if err != nil {
			c.Blockers.Add(badBrokerFile, "%v", err)
			continue
		}
		checked[metadata.BrokerID(f.id)] = true
		c.checkBrokerFile(f)
	}
	if c.state != nil {
		for _, b := range c.state.Brokers() {
			if !checked[b.ID] {
				c.Unchecked.Add(brokerFilesNotGiven, "broker %d", b.ID)
			}
		}
	}
	for _, l := range c.cfg.Listeners {
		if l.Protocol != "PLAINTEXT" {
			c.Unchecked.Add(clientLogins, "listener %s (%s)", l.Name, l.Protocol)
		}
	}
}

func (c *checker) checkBrokerFile(f brokerFile) {
	if slices.Contains(f.list("process.roles"), "controller") || slices.Contains(c.voterIDs(), f.id) {
		c.Blockers.Add(sharedID, "%s", f.name)
	}
	if c.state != nil && c.state.Broker(metadata.BrokerID(f.id)) == nil {
		c.Warnings.Add(unregisteredBroker, "%s", f.name)
	}
	for _, key := range slices.Sorted(maps.Keys(f.properties)) {
		if obstacle, found := c.cfg.Schema.Obstacle(configdef.OldestRelease, configdef.Broker, key, f.get(key)); found {
			// The value is left out, since a file's may be a secret.
			c.Warnings.Add(lapsingSetting, "%s has %s, from Kafka %s: %s", f.name, key, obstacle.Release, obstacle.Reason)
		}
	}
	c.checkRoute(f)
}

// checkRoute follows a broker's way to each voter.
func (c *checker) checkRoute(f brokerFile) {
	name := f.listener()
	if !slices.ContainsFunc(c.cfg.Listeners, func(l settings.Listener) bool { return l.Name == name }) {
		c.Blockers.Add(unknownListener, "%s uses %q", f.name, name)
		return
	}
	static := f.staticVoters()
	if len(static) == 0 {
		return // it follows the log's voters already
	}
	for _, v := range c.voters {
		dialled, listed := static[v.id]
		if !listed {
			c.Warnings.Add(voterNotListed, "%s lacks controller %d", f.name, v.id)
		} else if advertised, known := c.advertised(v, name); known && !strings.EqualFold(dialled, advertised.String()) {
			c.Warnings.Add(otherAddress, "%s reaches controller %d at %s, and will be told %s", f.name, v.id, dialled, advertised)
		}
	}
}

// advertised returns the address that brokers will be told for a voter's listener.
// That of another node is a guess, from the voters or its registration.
func (c *checker) advertised(v voter, listener string) (address settings.Address, known bool) {
	i := slices.IndexFunc(c.cfg.Listeners, func(l settings.Listener) bool { return l.Name == listener })
	switch {
	case v.id == c.cfg.Node.ID:
		return c.cfg.Listeners[i].Advertised, true
	case i == 0:
		return v.address, true
	case c.state == nil || c.state.Controller(v.id) == nil:
		return address, false
	}
	endpoints := c.state.Controller(v.id).Endpoints
	i = slices.IndexFunc(endpoints, func(e kraft.Endpoint) bool { return e.Name == listener })
	if i < 0 {
		return address, false
	}
	return settings.Address{Host: endpoints[i].Host, Port: endpoints[i].Port}, true
}
