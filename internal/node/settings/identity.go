package settings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/node/datadir"
)

const (
	clusterIDKey = "cluster.id"
	logDirKey    = "log.dir"
	builtIn      = "the default"
)

// directoryKeys can each name the data directory. The first that is set does.
var directoryKeys = []string{"metadata.log.dir", "log.dirs", logDirKey}

// resolveDirectory finds the data directory. The first release read no variable of Bitnami's, and let the image's
// log.dir win over the file's. A node whose state is where that release put it stays there.
func (d *draft) resolveDirectory(r *report) {
	key := logDirKey
	switch {
	case d.Node.Dir != "":
		key = "metadata.log.dir"
	case len(d.logDirs) > 0:
		key, d.Node.Dir = "log.dirs", d.logDirs[0]
	case len(d.logDir) > 0:
		d.Node.Dir = d.logDir[0]
	default:
		r.refuse(logDirKey, "want a directory")
		return
	}
	r.displaced = append(r.displaced, directoryKeys[slices.Index(directoryKeys, key)+1:]...)
	d.Origins.Dir = cmp.Or(r.entries[key].source, builtIn)
	if d.Origins.Dir == builtIn {
		r.warn("metadata.log.dir", "is not set, so the cluster's metadata goes to "+defaultDir+", which a reboot may empty")
	}
	switch former := r.formerDirectory(); {
	case sameDirectory(former, d.Node.Dir) || !d.hasRunIn(former):
	case d.hasRunIn(d.Node.Dir):
		r.refuse(key, fmt.Sprintf("this node has state both there and in %s, which earlier releases use: move the stale one away", former))
	default:
		r.warn(key, fmt.Sprintf("is not obeyed, because this node has its state in %s: stop it, and move that to %s", former, d.Node.Dir))
		r.displaced = append(r.displaced, key)
		d.Node.Dir, d.Origins.Dir = former, "the state that it holds"
	}
}

// formerDirectory returns the directory that the first release would take.
func (r *report) formerDirectory() string {
	for _, key := range directoryKeys {
		var taken *entry
		for e := new(r.entries[key]); e != nil; e = e.beneath {
			read := e.source != "" && e.rank != bitnamiVariable && e.source != bitnamiDefault
			if read && (taken == nil || taken.rank == inFile) {
				taken = e
			}
		}
		if taken == nil {
			continue
		}
		if dirs := configdef.SplitList(taken.value); len(dirs) > 0 {
			return dirs[0]
		}
	}
	return defaultDir
}

func sameDirectory(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (d *draft) hasRunIn(dir string) bool {
	_, id, err := datadir.Identify(dir)
	stores, _ := os.ReadDir(datadir.RaftDirOf(dir))
	return err == nil && id == d.Node.ID && len(stores) > 0
}

// resolveClusterID lets the directory's id win over an image's, and over one that the first release did not obey.
// Any other difference stops the node when it opens the directory.
func (d *draft) resolveClusterID(r *report) {
	d.storedID, _, _ = datadir.Identify(d.Node.Dir) // opening it reports what is wrong
	e := r.entries[clusterIDKey]
	if d.Node.ClusterID != "" {
		d.Origins.ClusterID = e.source
	}
	switch {
	case d.storedID == "" || d.storedID == d.Node.ClusterID:
		return
	case d.Node.ClusterID == "" || e.rank == imageDefault:
	case d.hasRunIn(d.Node.Dir) && passedOver(e, d.storedID):
		r.warn(clusterIDKey, "is not obeyed, because this node already belongs to cluster "+d.storedID)
	default:
		return
	}
	r.displaced = append(r.displaced, clusterIDKey)
	d.Node.ClusterID, d.Origins.ClusterID = d.storedID, filepath.Join(d.Node.Dir, "meta.properties")
}

// passedOver reports whether the first release, given the same entry, could have come to the stored id.
func passedOver(e entry, stored string) bool {
	if e.rank == override || e.source == "CLUSTER_ID" {
		return false
	}
	weakest := &e
	for weakest.beneath != nil {
		weakest = weakest.beneath
	}
	return e.rank == bitnamiVariable || weakest.rank == imageDefault && weakest.value == stored
}
