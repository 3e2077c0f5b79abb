package security_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/security"
)

func TestLargeACLRequestsAreSliced(t *testing.T) {
	const acls = 15_000
	c, create, random := metadatatest.New(t), new(kmsg.CreateACLsRequest), rand.NewChaCha8([32]byte{})
	for i := range acls {
		create.Creations = append(create.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: fmt.Sprint(i), ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: fmt.Sprint("User:", i), Host: "*", Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	decide := security.CreateACLs(create, new(kmsg.CreateACLsResponse))
	turns := c.Turns(func(d *metadata.Draft) bool { return decide(d, random) })
	if c.ACLs.Len() != acls || slices.Max(turns) > metadata.AtomicRecords+3 {
		t.Fatalf("%d ACLs were created, in turns of %v", c.ACLs.Len(), turns)
	}

	anything := kmsg.DeleteACLsRequestFilter{ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1}
	byName := slices.Repeat([]kmsg.DeleteACLsRequestFilter{anything}, 60)
	byPrincipal := slices.Clone(byName)
	for i := range 60 {
		byName[i].ResourceName, byPrincipal[i].Principal = &create.Creations[i].ResourceName, &create.Creations[60+i].Principal
	}
	remove := func(filters ...kmsg.DeleteACLsRequestFilter) func(*metadata.Draft) bool {
		return security.DeleteACLs(&kmsg.DeleteACLsRequest{Filters: filters}, new(kmsg.DeleteACLsResponse))
	}
	if turns := c.Turns(remove(byName...)); !slices.Equal(turns, []int{60}) {
		t.Errorf("filters with names wrote %v", turns)
	}
	if turns := c.Turns(remove(byPrincipal...)); len(turns) < 10 || turns[len(turns)-1] != 60 {
		t.Errorf("filters that look at every ACL wrote %v", turns)
	}

	// Two requests match the same ACLs before either removes one.
	first, second := remove(anything), remove(anything)
	c.Do(func(d *metadata.Draft) {
		first(d)
		second(d)
	})
	if turns := c.Turns(first); c.ACLs.Len() != 0 || slices.Max(turns) > metadata.AtomicRecords+3 {
		t.Errorf("%d ACLs are left after turns of %v", c.ACLs.Len(), turns)
	}
	if turns := c.Turns(second); slices.Max(turns) != 0 {
		t.Errorf("the second request wrote %v", turns)
	}
}
