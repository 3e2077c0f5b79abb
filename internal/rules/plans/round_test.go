package plans

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	leaderRate   = "leader.replication.throttled.rate"
	leaderList   = "leader.replication.throttled.replicas"
	followerList = "follower.replication.throttled.replicas"
)

func (c *cluster) cancel() { c.Do(func(d *metadata.Draft) { c.check(c.rules().Cancel(d)) }) }

func TestTheThrottleGivesWayToTheOperators(t *testing.T) {
	c := newCluster(t, "aaa")
	c.create("t", 3, 1, 1)
	c.configure(metadata.NodeResource(1), leaderRate, "77")
	c.configure(topicResource("t"), leaderList, "9:9, 0:1")
	before := c.configs()
	plan := planOf(1)
	plan.MaxMoves, c.aside = 1, ids{3}
	c.begin(plan)
	c.round()
	const rates = "1/follower.rate=4096 1/leader.rate=4096 2/follower.rate=4096 2/leader.rate=4096 "
	expect(t, "the first move", c.configs(), rates+"t/follower.replicas=0:2 t/leader.replicas=9:9,0:1")
	c.catchUp()
	c.round()
	expect(t, "the second move", c.configs(), rates+"t/follower.replicas=1:2 t/leader.replicas=9:9,0:1,1:1")
	c.cancel()
	expect(t, "after cancelling", c.configs(), before)

	plan = planOf(1)
	plan.MaxMoves = 1
	c.begin(plan)
	c.round()
	c.configure(metadata.NodeResource(2), leaderRate, "88")
	c.configure(topicResource("t"), followerList, "1:2,8:8")
	c.configure(topicResource("t"), leaderList, "*")
	c.catchUp()
	c.round()
	expect(t, "changed meanwhile", c.configs(),
		"1/follower.rate=4096 1/leader.rate=4096 2/follower.rate=4096 2/leader.rate=88 t/follower.replicas=8:8,2:2 t/leader.replicas=*")
	c.Do(func(d *metadata.Draft) { c.check(c.rules().SetPace(d, metadata.Pace{MaxMoves: 1, Throttle: 2048})) })
	c.round()
	expect(t, "at another pace", c.configs(),
		"1/follower.rate=2048 1/leader.rate=2048 2/follower.rate=2048 2/leader.rate=2048 t/follower.replicas=8:8,2:2 t/leader.replicas=*")
	c.run()
	expect(t, "in the end", c.configs(), "1/leader.rate=77 2/leader.rate=88 t/follower.replicas=8:8 t/leader.replicas=*")
}

func TestCancellingKeepsWhatIsInSync(t *testing.T) {
	c := newCluster(t, "aaaa")
	c.create("t", 1, 2, 1, 2)
	c.begin(planOf(1, 2))
	c.round()
	expect(t, "the first swap", c.replicas("t", 0), "[3 2 1]")
	c.catchUp()
	c.round()
	expect(t, "the second swap", c.replicas("t", 0), "[3 4 2]")
	err := c.rules().Undrain(metadata.NewDraft(c.State, 0, metadata.DefaultLimits()), ids{2})
	if !errors.Is(err, kerr.ReassignmentInProgress) {
		t.Errorf("undraining gives %v", err)
	}
	c.cancel()
	expect(t, "replicas", c.replicas("t", 0), "[3 2]")
	expect(t, "under-replicated", c.UnderReplicated(), 0)
	expect(t, "cancelled", c.Plan().Cancelled, true)

	c.Publish(c.Broker(2).Registration())
	expect(t, "open after a restart", c.Broker(2).TakesReplicas(), false)
	c.Do(func(d *metadata.Draft) { c.check(c.rules().Undrain(d, ids{2})) })
	expect(t, "open after undrain", c.Broker(2).TakesReplicas(), true)
}

func TestADrainWaitsAndThenMovesWhatItCouldNotPlan(t *testing.T) {
	c := newCluster(t, "aa")
	c.create("queued", 1, 1, 1)
	queue := func(request *metadata.DeleteRequest) {
		c.Do(func(d *metadata.Draft) {
			d.Append(&metadata.MarkTopic{Topic: c.TopicNamed("queued").ID, Queued: request})
		})
	}
	queue(new(metadata.DeleteRequest))
	expect(t, "the proposal waits for", fmt.Sprint(c.begin(planOf(1)).Leftovers), "[{queued deletion_queued}]")
	c.create("late", 1, 1, 1)
	plan := c.run()
	expect(t, "running", plan.Running(), true)
	expect(t, "the plan waits for", fmt.Sprint(plan.Leftovers), "[{queued deletion_queued}]")
	expect(t, "loads meanwhile", c.loads(), "1/1 1/1")
	expect(t, "settings meanwhile", c.configs(), "")
	queue(nil)
	expect(t, "ended", c.run().Ended, true)
	expect(t, "loads", c.loads(), "0/0 2/2")
}

func TestATargetThatFails(t *testing.T) {
	c := newCluster(t, "aaa")
	c.create("t", 6, 1, 1)
	c.begin(planOf(1))
	c.round()
	c.fence(2, kraft.Fence)
	expect(t, "running", c.run().Running(), true)
	expect(t, "moved to the other", c.Load(3).Replicas, 3)
	for id, move := range c.WaitingMoves() {
		expect(t, "obstacle", Blocked(c.State, id, move), TargetDown)
	}
	c.Publish(&kraft.UnregisterBroker{BrokerID: 2})
	plan := c.run()
	expect(t, "done and skipped", fmt.Sprint(plan.Ended, plan.Done, plan.Skipped), "true 6 3")
	expect(t, "loads", c.loads(), "0/0 6/6")
}

func TestAnUnregisteredBrokerIsDrained(t *testing.T) {
	c := newCluster(t, "aaaaa")
	c.create("t", 1, 3, 1, 2, 3)
	c.Publish(&kraft.UnregisterBroker{BrokerID: 2}, &kraft.UnregisterBroker{BrokerID: 3})
	c.begin(planOf(2, 3))
	c.run()
	expect(t, "replicas", c.replicas("t", 0), "[1 4 5]")
}

func TestARebalanceYieldsToAnOperator(t *testing.T) {
	c := newCluster(t, "aaa")
	c.create("t", 2, 1, 1)
	id := c.begin(planOf()).Moves[0].ID
	c.round()
	c.Do(func(d *metadata.Draft) {
		edit := c.Machine.Edit(d, id)
		edit.Reassign(ids{3})
		edit.Commit()
	})
	expect(t, "skipped", c.run().Skipped, 1)
	expect(t, "replicas", c.replicas("t", id.Index), "[3]")
	expect(t, "settings", c.configs(), "")
}
