package preflight

import "github.com/controllerd/controllerd/internal/recovery/migrate"

// Blockers, beside those of the import itself.
var (
	refusedSetting = migrate.Finding{
		Code: "refused-setting", Problem: "controllerd would not start with these settings.",
		Remedy: "Change them. To try a change without touching KRaft's file, give --override.",
	}
	wrongDirectory = migrate.Finding{
		Code: "wrong-directory", Problem: "The directory is not that of this KRaft controller.",
		Remedy: "Run the check on the controller's host, with its own file, as a user who may read its directory.",
	}
	takenOver = migrate.Finding{
		Code: "taken-over", Problem: "controllerd has already used the directory, so KRaft's log in it would not be imported.",
		Remedy: "If the cluster has moved, there is nothing to check. If an import was given up, remove controllerd/ and " +
			"__cluster_metadata-0/controllerd-has-used-*.",
	}
	unreadableLog = migrate.Finding{
		Code: "unreadable-log", Problem: "The metadata log cannot be imported.",
		Remedy: "If the other controllers pass the check, have KRaft rebuild this one from them. Otherwise stay on KRaft.",
	}
	noVoters = migrate.Finding{
		Code: "no-voters", Problem: "Neither the settings nor the log name the voters, so the import would wait for ever.",
		Remedy: "Name them in that setting.",
	}
	otherVoters = migrate.Finding{
		Code: "other-voters", Problem: "The import would not have KRaft's voters, and could miss the most complete log.",
		Remedy: "Correct controller.quorum.voters. If the quorum is dynamic, remove that setting.",
	}
	voterDown = migrate.Finding{
		Code: "voter-down", Problem: "A voter cannot be reached from here, and the import waits until every voter has started.",
		Remedy: "Start it, or remove it from KRaft's quorum.",
	}
	peerLoginFails = migrate.Finding{
		Code: "peer-login", Problem: "controllerd cannot log in to a voter with these settings, as its nodes must to each other.",
		Remedy: "Mend the certificate or login that the error names. The controllers' principal must be in super.users.",
	}
	sharedID = migrate.Finding{
		Code: "shared-id", Problem: "A broker has the id of a controller, which controllerd refuses.",
		Remedy: "Give the controllers ids of their own, by the way for combined nodes in docs/migration.md.",
	}
	badBrokerFile = migrate.Finding{
		Code: "bad-broker-file", Problem: "A file that was given as a broker's cannot be checked.",
		Remedy: "Give the broker's server.properties.",
	}
	unknownListener = migrate.Finding{
		Code: "unknown-listener", Problem: "A broker's name for the controller listener is not one of the controllers'.",
		Remedy: "Put one of their names first in its controller.listener.names, and restart it under KRaft.",
	}
)

// Warnings.
var (
	doubtfulSetting = migrate.Finding{
		Code: "doubtful-setting", Problem: "controllerd would start, and warn of these settings.",
		Remedy: "Change or remove them, or accept what is said of each.",
	}
	newDefaults = migrate.Finding{
		Code: "new-defaults", Problem: "These defaults are not KRaft's.",
		Remedy: "Accept them, or add the settings now: KRaft ignores them. docs/compatibility.md has the smaller differences.",
	}
	sharedHTTPPort = migrate.Finding{
		Code: "shared-http-port", Problem: "Other voters are on this host, and only one node can open the default HTTP port.",
		Remedy: "Give each its own http.listener.",
	}
	readOnlyDirectory = migrate.Finding{
		Code: "read-only-directory", Problem: "This user cannot write where controllerd must.",
		Remedy: "Run controllerd as KRaft's user, or hand the directory over once KRaft has stopped.",
	}
	notAVoter = migrate.Finding{
		Code: "not-a-voter", Problem: "This controller is an observer, so its log is not the one that will be imported.",
		Remedy: "Start it with an empty directory, after the voters have moved.",
	}
	voterBehind = migrate.Finding{
		Code: "voter-behind", Problem: "A voter is behind its leader. The import takes the most complete log, but the digests will differ.",
		Remedy: "Let it catch up, so that the move does not depend on fewer disks.",
	}
	unevenListeners = migrate.Finding{
		Code: "uneven-listeners", Problem: "The voters have different listeners. A broker exits if the leader lacks the one that it uses.",
		Remedy: "Give every controller the same listeners.",
	}
	dynamicStores = migrate.Finding{
		Code: "dynamic-stores", Problem: "A dynamic config replaces this controller's stores, but a quorum starts with those of its files.",
		Remedy: "Name the current stores in the file too.",
	}
	lapsingSetting = migrate.Finding{
		Code: "broker-setting", Problem: "A broker's file has settings that a release refuses or ignores, under KRaft or controllerd.",
		Remedy: "Change or remove them before that broker is upgraded.",
	}
	fencedBroker = migrate.Finding{
		Code: "fenced-broker", Problem: "Brokers are fenced. The deletion of a topic with a replica on one shows as blocked until it returns.",
		Remedy: "Start them, or remove those that are gone for good with kafka-cluster unregister.",
	}
	newerBroker = migrate.Finding{
		Code: "newer-broker", Problem: "Brokers are of a later release than controllerd knows, so the features cannot rise to theirs.",
		Remedy: "Use a later controllerd.",
	}
	offlinePartitions = migrate.Finding{
		Code: "offline-partitions", Problem: "Partitions have no leader, and the import gives them none.",
		Remedy: "Mend them first, so that the move is not taken for the cause.",
	}
	reassignments = migrate.Finding{
		Code: "reassignments", Problem: "Partitions are being reassigned. That carries on, and changes the digest when it ends.",
		Remedy: "Wait until it has ended.",
	}
	policyViolation = migrate.Finding{
		Code: "policy-violation", Problem: "Topics break the topic policy. They are imported as they are, but could not be created again.",
		Remedy: "Mend or exempt them, or loosen the rule (docs/topic-policy.md).",
	}
	unregisteredBroker = migrate.Finding{
		Code: "unregistered-broker", Problem: "A broker's file names an id that this cluster does not have.",
		Remedy: "See that the file is of this cluster.",
	}
	voterNotListed = migrate.Finding{
		Code: "voter-not-listed", Problem: "A broker does not list every voter, and may stop fetching metadata when such a voter leads.",
		Remedy: "Complete its controller.quorum.voters, and restart it under KRaft.",
	}
	otherAddress = migrate.Finding{
		Code: "other-address", Problem: "After the import, brokers dial the addresses that controllers advertise, not those in their files.",
		Remedy: "See that they can reach those, or set advertised.listeners on the controllers.",
	}
)

// What could not be checked.
var (
	allElse = migrate.Finding{
		Code: "behind-a-blocker", Problem: "A blocker stood in the way.",
		Remedy: "Mend it, and check again.",
	}
	quorumNotAsked = migrate.Finding{
		Code: "quorum", Problem: "Whether the voters are those of the running quorum, and have caught up.",
		Remedy: "Check again while KRaft 3.9 or later is serving.",
	}
	otherControllers = migrate.Finding{
		Code: "other-controllers", Problem: "The settings, keys and logs of the other voters.",
		Remedy: "Run the check on each. The digests must be equal.",
	}
	brokerFilesNotGiven = migrate.Finding{
		Code: "broker-files", Problem: "The brokers' own settings, such as their name and addresses for the controller listener.",
		Remedy: "Give each broker's file with --broker-config.",
	}
	clientLogins = migrate.Finding{
		Code: "client-logins", Problem: "The certificates and logins that brokers and tools present. One signed with SHA-1 will be refused.",
		Remedy: "Try one of each kind: give it to a command of controllerd as --command-config, against a test quorum with these settings.",
	}
)
