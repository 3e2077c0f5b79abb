# The rules take each Prometheus job for one quorum. Totals that are kept in the
# replicated state never restart from zero, so they are compared with delta.
groups:
  - name: controllerd
    rules:
      - alert: ControllerdNoLeader
        expr: sum by (job) (kafka_controller_kafkacontroller_activecontrollercount) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The quorum has no leader, so no metadata can change. Each node's /readyz says why.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdnoleader
      - alert: ControllerdNodeDown
        expr: up{job=~".*controllerd.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A controller does not answer scrapes.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdnodedown
      - alert: ControllerdAllNodesDown
        expr: max by (job) (up{job=~".*controllerd.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No controller answers scrapes.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdallnodesdown
      - alert: ControllerdNodeNotReady
        expr: controllerd_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A controller is outside its quorum, or cannot get a write committed. Its /readyz says why.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdnodenotready
      - alert: ControllerdMemberBehind
        expr: min by (job, member) (controllerd_raft_member_in_sync) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A member does not keep up with the leader, so the quorum can lose one node fewer.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdmemberbehind
      - alert: ControllerdLeaderFlapping
        expr: max by (job) (delta(kafka_controller_kafkacontroller_newactivecontrollerscount[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: The leader keeps changing. Look for a slow disk or network, or raise raft.heartbeat.timeout.ms.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdleaderflapping
      - alert: ControllerdSlowDisk
        expr: controllerd_raft_slow_disk == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A controller's disk is slow, so writes and elections may wait for it.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdslowdisk
      - alert: ControllerdSecondQuorum
        expr: max by (job) (controllerd_raft_second_quorum) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Two quorums have one cluster id. `controllerd status` names the other, and says how to give one up.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdsecondquorum
      - alert: ControllerdVotersDiffer
        expr: max by (job) (controllerd_raft_voters_missing + controllerd_raft_voters_unlisted) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The voters are not those in controller.quorum.voters. `controllerd status` gives the command that mends it.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdvotersdiffer
      - alert: ControllerdVoterLost
        expr: max by (job) (controllerd_raft_voters_lost) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node has lost its vote. Start it, or run `controllerd quorum remove` if it is gone for good.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdvoterlost
      - alert: ControllerdFewerVoters
        expr: max by (job) (controllerd_raft_voters) < max by (job) (max_over_time(controllerd_raft_voters[1h]))
        for: 15m
        labels: {severity: info}
        annotations:
          summary: There are fewer voters than an hour ago. Unless that was meant, `controllerd quorum add` gives a vote back.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdfewervoters
      - alert: ControllerdBackupOld
        expr: min by (job) (controllerd_backup_age_seconds) > 24 * 3600
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: No backup has been saved for over a day. Run `controllerd backup`, and check the timer or the CronJob.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbackupold
      - alert: ControllerdDeletionStuck
        expr: max by (job) (controllerd_deletion_oldest_age_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: A topic has waited over 15 minutes to be deleted. `controllerd deletions` says for what, and how to clear it.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerddeletionstuck
      - alert: ControllerdReplicasLeftBehind
        expr: max by (job) (delta(controllerd_deletion_replicas_left_behind_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: A broker may have kept deleted replicas as -stray directories. `controllerd deletions` names it.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdreplicasleftbehind
      - alert: ControllerdOfflinePartitions
        expr: max by (job) (kafka_controller_kafkacontroller_offlinepartitionscount) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Some partitions have no leader, and can be neither read nor written.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdofflinepartitions
      - alert: ControllerdUnderMinISR
        expr: max by (job) (controllerd_under_min_isr_partitions) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Some partitions refuse writes with acks=all. `controllerd topics list --under-min-isr` names their topics.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdunderminisr
      - alert: ControllerdUnderReplicated
        expr: max by (job) (controllerd_under_replicated_partitions) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some partitions have a replica out of sync. `controllerd topics list --under-replicated` names their topics.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdunderreplicated
      - alert: ControllerdUncleanElection
        expr: max by (job) (delta(kafka_controller_controllerstats_uncleanleaderelections_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A partition elected a leader that may lack acknowledged messages.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerduncleanelection
      - alert: ControllerdBrokerFenced
        expr: max by (job) (kafka_controller_kafkacontroller_fencedbrokercount) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A broker has been fenced for 15 minutes. Start it, or drain it if it is gone for good.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbrokerfenced
      - alert: ControllerdBrokerNotFetching
        expr: max by (job, broker) (controllerd_broker_last_fetch_age_seconds > 30 and controllerd_broker_metadata_lag > 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An unfenced broker has stopped fetching metadata. Check its controller.quorum.voters, and restart it.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbrokernotfetching
      - alert: ControllerdBrokerRefused
        expr: max by (job) (controllerd_refused_brokers) > 0
        labels: {severity: critical}
        annotations:
          summary: A broker from another history is refused, as it would discard its logs. `controllerd brokers` names it.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdbrokerrefused
      - alert: ControllerdFault
        expr: increase(kafka_controller_kafkacontroller_metadataerrorcount[15m]) > 0 or increase(controllerd_replica_invalid_transitions_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A controller refused one of its own decisions. This is a bug, and its log has the details.
          runbook_url: https://github.com/controllerd/controllerd/blob/main/docs/alerts.md#controllerdfault
