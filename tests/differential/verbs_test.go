//go:build kafka

package differential

import "github.com/twmb/franz-go/pkg/kmsg"

// A verb makes a line into a request for one side, with that side's ids, epochs
// and offsets. It sets the request's version to the lowest that can say it all.
type verb struct {
	build func(*side, line) kmsg.Request
	route route
	// cached requests are judged by a copy of the metadata that KRaft updates
	// some time after a write has been answered.
	cached bool
}

type route int

const (
	bare route = iota
	either
	forwarded
)

func verbs() map[string]verb {
	return map[string]verb{
		"register":     {build: register},
		"beat":         {build: heartbeat},
		"producer-ids": {build: producerIDs, route: either},
		"isr":          {build: alterPartition},
		"assign":       {build: assignDirs},
		"unregister":   {build: unregisterBroker, route: either},

		"create":   {build: createTopics, route: either, cached: true},
		"delete":   {build: deleteTopics, route: either},
		"grow":     {build: createPartitions, route: either},
		"reassign": {build: reassign, route: either},
		"moves":    {build: listReassignments, route: either},
		"elect":    {build: electLeaders, route: either},

		"config":   {build: incrementalAlterConfigs, route: either},
		"replace":  {build: alterConfigs, route: either},
		"describe": {build: describeConfigs, cached: true},
		"quota":    {build: alterQuotas, route: either},

		"acl":    {build: createACLs, route: either},
		"unacl":  {build: deleteACLs, route: either},
		"acls":   {build: describeACLs, cached: true},
		"scram":  {build: alterSCRAM, route: either},
		"token":  {build: createToken, route: forwarded},
		"renew":  {build: renewToken, route: forwarded, cached: true},
		"expire": {build: expireToken, route: forwarded, cached: true},

		"feature":               {build: updateFeatures, route: either},
		"versions":              {build: apiVersions, cached: true},
		"cluster":               {build: describeCluster, cached: true},
		"quorum":                {build: describeQuorum, route: either},
		"unregister-controller": {build: unregisterController, route: either},
		"blank":                 {build: blank},
	}
}

const timeoutMillis = 60_000

// since raises the lowest version of a request, if it uses a later field.
func since(req kmsg.Request, version int16, used bool) {
	if used {
		req.SetVersion(max(req.GetVersion(), version))
	}
}
