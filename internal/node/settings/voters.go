package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const (
	votersKey      = "controller.quorum.voters"
	bootstrapKey   = "controller.quorum.bootstrap.servers"
	initialForm    = "ID@HOST:PORT:DIRECTORY_ID"
	standaloneFlag = "--standalone"
	initialFlag    = "--initial-controllers"
	initialKey     = "initial.controllers" // as KAFKA_INITIAL_CONTROLLERS, Bitnami's form of the flag
)

func parseVoter(text string) (Voter, bool) {
	idText, addressText, _ := strings.Cut(text, "@")
	id, idOK := configdef.ParseInt(idText, 32)
	address, addressOK := parseRemoteAddress(addressText)
	return Voter{ID: int32(id), Address: address}, idOK && id >= 0 && addressOK
}

func parseInitialController(text string) (Voter, bool) {
	colon := strings.LastIndex(text, ":")
	voter, ok := parseVoter(text[:max(colon, 0)])
	directory, err := uuid.Parse(text[colon+1:])
	voter.DirectoryID = directory
	return voter, ok && err == nil && !directory.Reserved()
}

func (d *draft) self() (Voter, bool) {
	i := slices.IndexFunc(d.Quorum.Voters, func(v Voter) bool { return v.ID == d.Node.ID })
	if i < 0 {
		return Voter{}, false
	}
	return d.Quorum.Voters[i], true
}

// resolveVoters takes the first voters from the one place that names them.
func (d *draft) resolveVoters(r *report, sources Sources) {
	q := &d.Quorum
	q.Static = len(q.Voters) > 0
	switch {
	case sources.Standalone && sources.InitialControllers != "":
		r.refuse(standaloneFlag, "cannot go with "+initialFlag)
	case q.Static && (sources.Standalone || sources.InitialControllers != ""):
		r.refuse(votersKey, "cannot go with "+standaloneFlag+" or "+initialFlag+": use controller.quorum.bootstrap.servers with those")
	case q.Static:
		d.checkVoters(r, votersKey)
	case sources.InitialControllers != "":
		if err := list(&q.Voters, initialForm, parseInitialController).set(sources.InitialControllers); err != nil {
			r.refuse(initialFlag, err.Error())
		}
		d.checkVoters(r, initialFlag)
	case !sources.Standalone && slices.ContainsFunc(d.initialVoters, func(v Voter) bool { return v.ID == d.Node.ID }):
		q.Voters = d.initialVoters
		d.checkVoters(r, initialKey)
		return
	}
	r.displaced = append(r.displaced, initialKey)
}

func (d *draft) checkVoters(r *report, key string) {
	voters := d.Quorum.Voters
	slices.SortFunc(voters, func(a, b Voter) int { return cmp.Compare(a.ID, b.ID) })
	addresses := map[Address]bool{}
	for i, voter := range voters {
		if i > 0 && voters[i-1].ID == voter.ID {
			r.refuse(key, fmt.Sprintf("names node %d twice", voter.ID))
		}
		if addresses[voter.Address] {
			r.refuse(key, fmt.Sprintf("gives node %d the address of another", voter.ID))
		}
		addresses[voter.Address] = true
	}
	if _, ok := d.self(); !ok && r.sound("node.id", "broker.id", "process.roles") {
		r.refuse(key, fmt.Sprintf("does not name this node, %d; to join a running quorum, use controller.quorum.bootstrap.servers instead",
			d.Node.ID))
	}
	if len(voters)%2 == 0 {
		r.warn(key, fmt.Sprintf("names %d voters, which survive no more failures than %d", len(voters), len(voters)-1))
	}
}

// checkFounding warns a new node that is told to look for the quorum only at its own address, as by the file that Kafka ships.
func (d *draft) checkFounding(r *report) {
	own := d.Listeners[0]
	other := func(a Address) bool {
		return a != own.Advertised && a != own.Bind && a != Address{"localhost", own.Bind.Port}
	}
	servers := d.Quorum.BootstrapServers
	if len(d.Quorum.Voters) == 0 && d.storedID == "" && len(servers) > 0 && !slices.ContainsFunc(servers, other) {
		r.warn(bootstrapKey, "names only this node, which would wait for a quorum that nobody founds: start it with "+standaloneFlag)
	}
}
