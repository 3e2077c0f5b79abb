package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/tests/chaos/host"
)

// kind is one kind of fault.
type kind struct {
	name   string
	weight int // slow faults are rare
	traits trait
	// strike returns the nodes or brokers that it has hit: none, if it missed.
	strike func(*round, context.Context) ([]int32, error)
	about  string
}

type trait int

const (
	plain trait = 0

	// What must be so before it strikes. Such a fault is never the second of a round.
	wholeQuorum trait = 1 << iota // or two faults could take a majority's data, which no quorum survives
	allBrokers

	lasting    // it always lasts until the quorum has coped with it, or has taken too long
	afterFirst // the first release does not withstand it

	// What it needs of the run.
	slowSyncs
	ownDisks
	logPipes
	ownClocks
	twoReleases
)

func (k kind) has(t trait) bool { return k.traits&t != 0 }

func allKinds() []kind {
	return slices.Concat(processKinds(), networkKinds(), diskKinds(), dataKinds(), loadKinds(), brokerKinds())
}

// Kinds returns the name of each kind of fault.
func Kinds() (names []string) {
	for _, k := range allKinds() {
		names = append(names, k.name)
	}
	return names
}

// DescribeKinds describes each kind of fault on a line.
func DescribeKinds() string {
	var text strings.Builder
	for _, k := range allKinds() {
		fmt.Fprintf(&text, "  %-20s%s\n", k.name, k.about)
	}
	return text.String()
}

// chooseKinds also says which of the wanted kinds cannot strike in this run, and why.
func chooseKinds(o Options) (chosen []kind, skipped []string, err error) {
	if o.Soak {
		return nil, nil, nil
	}
	wanted, err := wantedKinds(o)
	if err != nil {
		return nil, nil, err
	}
	for _, k := range wanted {
		if obstacle := k.obstacle(o); obstacle != nil {
			skipped = append(skipped, fmt.Sprintf("%s: %v", k.name, obstacle))
		} else {
			chosen = append(chosen, k)
		}
	}
	if len(chosen) == 0 {
		return nil, nil, fmt.Errorf("%w: %s", ErrNoFault, strings.Join(skipped, "; "))
	}
	return chosen, skipped, nil
}

// ErrNoFault means that every chosen kind of fault needs what the run lacks.
var ErrNoFault = errors.New("no fault can strike")

func wantedKinds(o Options) (wanted []kind, err error) {
	all := allKinds()
	for _, name := range slices.Concat(o.Kinds, o.Except) {
		if !slices.Contains(Kinds(), name) {
			return nil, fmt.Errorf("%q is no kind of fault; these are:\n%s", name, DescribeKinds())
		}
	}
	for _, k := range all {
		byDefault := o.Released > 0 && !k.has(afterFirst) || o.Released == 0 && !k.has(twoReleases)
		named := slices.Contains(o.Kinds, k.name)
		if (named || len(o.Kinds) == 0 && byDefault) && !slices.Contains(o.Except, k.name) {
			wanted = append(wanted, k)
		}
	}
	return wanted, nil
}

func (k kind) obstacle(o Options) error {
	switch {
	case k.has(slowSyncs):
		return host.InterceptSyncs()
	case k.has(ownDisks):
		return host.CanMountDisks()
	case k.has(twoReleases) && o.Released == 0:
		return errors.New("it needs -released")
	}
	return nil
}

// traitsOf returns every trait that any of the kinds has.
func traitsOf(kinds []kind) (all trait) {
	for _, k := range kinds {
		all |= k.traits
	}
	return all
}
