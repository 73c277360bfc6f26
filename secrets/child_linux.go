package secrets

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/99designs/keyring"
	"github.com/godbus/dbus"

	"toolctl/internal/problem"
)

const (
	serviceName = "org.freedesktop.secrets"
	servicePath = "/org/freedesktop/secrets"
)

// childRequest goes to the keyring child on its stdin.
type childRequest struct {
	Namespace string
	// Collection is the recorded collection's object path. Empty asks for the desktop's default one.
	Collection string
	Request    request
}

// childMessage comes back on its stdout: any number of signs of life, then one outcome.
type childMessage struct {
	State      childState
	Cause      string   `json:",omitempty"`
	Collection string   `json:",omitempty"`
	Response   response `json:",omitzero"`
}

type childState string

const (
	working   childState = "working"
	unlocking childState = "unlocking"
	finished  childState = "finished"
	noKeyring childState = "absent"
	locked    childState = "locked"
	failed    childState = "failed"
)

func (m childMessage) err() error {
	switch m.State {
	case finished:
		return nil
	case noKeyring:
		return &absentError{m.Cause}
	case locked:
		return problem.WithFix(fmt.Errorf("%w: %s", ErrLocked, m.Cause),
			"unlock the keyring in a desktop session, or with gnome-keyring-daemon --unlock, and try again")
	default:
		return problem.WithFix(fmt.Errorf("%w: %s", ErrUnavailable, m.Cause), "restart the keyring and try again")
	}
}

func serveChild() {
	var mu sync.Mutex
	send := func(message childMessage) {
		mu.Lock()
		defer mu.Unlock()
		if err := json.NewEncoder(os.Stdout).Encode(message); err != nil {
			os.Exit(1)
		}
	}
	var req childRequest
	if err := json.NewDecoder(os.Stdin).Decode(&req); err != nil {
		os.Exit(1)
	}
	send(serve(req, func(state childState) { send(childMessage{State: state}) }))
	os.Exit(0)
}

// serve speaks D-Bus itself only for what the library lacks: why the keyring cannot be opened,
// which collection is the default, whether it is locked, and reading many items at once.
func serve(req childRequest, report func(childState)) childMessage {
	bus, err := dbus.SessionBus()
	if err != nil {
		return childMessage{State: noKeyring, Cause: "the D-Bus session bus cannot be reached: " + err.Error()}
	}
	collection, err := findCollection(bus, dbus.ObjectPath(req.Collection))
	if err != nil {
		return outcomeOf(err)
	}
	// The library takes the name with the path's _XX escapes undone.
	name, err := url.PathUnescape(strings.ReplaceAll(path.Base(string(collection)), "_", "%"))
	if err != nil {
		name = path.Base(string(collection))
	}
	ring := sharedCollection{name: name, prefix: req.Namespace + "/", progress: func() { report(working) }}
	if err := unlock(bus, collection, ring, report); err != nil {
		return outcomeOf(err)
	}
	var batch []string
	if len(req.Request.Get) > parallelReaders {
		batch, req.Request.Get = req.Request.Get, nil
	}
	res, err := applyRequest(ring, req.Request)
	if err == nil && batch != nil {
		res.Values, err = ring.getBatch(bus, collection, batch)
	}
	if err != nil {
		return outcomeOf(err)
	}
	return childMessage{State: finished, Collection: string(collection), Response: res}
}

func outcomeOf(err error) childMessage {
	if absent, is := errors.AsType[*absentError](err); is {
		return childMessage{State: noKeyring, Cause: absent.cause}
	}
	busErr, _ := errors.AsType[dbus.Error](err)
	switch {
	case busErr.Name == "org.freedesktop.DBus.Error.ServiceUnknown", busErr.Name == "org.freedesktop.DBus.Error.Spawn.ExecFailed":
		return childMessage{State: noKeyring, Cause: "no Secret Service runs on the D-Bus session bus"}
	case busErr.Name == "org.freedesktop.Secret.Error.IsLocked", errors.Is(err, ErrLocked):
		return childMessage{State: locked, Cause: "the keyring was not unlocked"}
	}
	return childMessage{State: failed, Cause: err.Error()}
}

// findCollection never creates one, which would need a prompt. A recorded collection that is gone is an
// error, where the library would report every secret as not found.
func findCollection(bus *dbus.Conn, recorded dbus.ObjectPath) (dbus.ObjectPath, error) {
	service := bus.Object(serviceName, servicePath)
	property, err := service.GetProperty("org.freedesktop.Secret.Service.Collections")
	if err != nil {
		return "", err
	}
	collections, _ := property.Value().([]dbus.ObjectPath)
	if recorded != "" {
		if !slices.Contains(collections, recorded) {
			return "", &absentError{fmt.Sprintf("the keyring has no collection %q", path.Base(string(recorded)))}
		}
		return recorded, nil
	}
	var preferred dbus.ObjectPath
	if err := service.Call("org.freedesktop.Secret.Service.ReadAlias", 0, "default").Store(&preferred); err != nil {
		return "", err
	}
	for _, candidate := range []dbus.ObjectPath{preferred, servicePath + "/collection/login"} {
		// The session collection is lost at logout.
		if slices.Contains(collections, candidate) && path.Base(string(candidate)) != "session" {
			return candidate, nil
		}
	}
	return "", &absentError{"the keyring has no default collection"}
}

func unlock(bus *dbus.Conn, collection dbus.ObjectPath, ring itemStore, report func(childState)) error {
	isLocked := func() (bool, error) {
		property, err := bus.Object(serviceName, collection).GetProperty("org.freedesktop.Secret.Collection.Locked")
		return property.Value() == true, err
	}
	if still, err := isLocked(); !still {
		return err
	}
	report(unlocking)
	// The library waits for the prompt's signal without having subscribed to it.
	if err := bus.BusObject().Call("org.freedesktop.DBus.AddMatch", 0, "type='signal',interface='org.freedesktop.Secret.Prompt'").Err; err != nil {
		return err
	}
	_, _ = ring.Keys() // listing shows the prompt; the lock's state tells how that went
	if still, err := isLocked(); !still {
		return err
	}
	return ErrLocked
}

// sharedCollection is one home's part of a collection that also holds other programs' items.
// It opens the library's keyring for each call, since that is not safe for concurrent use.
type sharedCollection struct {
	name, prefix string
	progress     func()
}

func (c sharedCollection) use(call func(keyring.Keyring) error) error {
	defer c.progress()
	ring, err := keyring.Open(keyring.Config{
		AllowedBackends:         []keyring.BackendType{keyring.SecretServiceBackend},
		LibSecretCollectionName: c.name,
	})
	if err != nil {
		return err
	}
	return call(ring)
}

func (c sharedCollection) Get(key string) (item keyring.Item, err error) {
	err = c.use(func(ring keyring.Keyring) error {
		item, err = ring.Get(c.prefix + key)
		return err
	})
	return item, err
}

// getBatch reads the library's items with one search each and one transfer for all, where Get makes seven calls each.
func (c sharedCollection) getBatch(bus *dbus.Conn, collection dbus.ObjectPath, keys []string) (map[string][]byte, error) {
	var items []dbus.ObjectPath
	keyOf := map[dbus.ObjectPath]string{}
	// A bus limits how many calls may be waiting, to 128 by default.
	for group := range slices.Chunk(keys, 64) {
		var searches []*dbus.Call
		for _, key := range group {
			attributes := map[string]string{"profile": c.prefix + key}
			searches = append(searches, bus.Object(serviceName, collection).Go("org.freedesktop.Secret.Collection.SearchItems", 0, nil, attributes))
		}
		for i, search := range searches {
			var found []dbus.ObjectPath
			if err := (<-search.Done).Store(&found); err != nil {
				return nil, err
			}
			if len(found) > 0 {
				items, keyOf[found[0]] = append(items, found[0]), group[i]
			}
		}
		c.progress()
	}
	service := bus.Object(serviceName, servicePath)
	var session dbus.ObjectPath
	if err := service.Call("org.freedesktop.Secret.Service.OpenSession", 0, "plain", dbus.MakeVariant("")).Store(new(dbus.Variant), &session); err != nil {
		return nil, err
	}
	var stored map[dbus.ObjectPath]struct {
		Session           dbus.ObjectPath
		Parameters, Value []byte
		ContentType       string
	}
	if err := service.Call("org.freedesktop.Secret.Service.GetSecrets", 0, items, session).Store(&stored); err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	for path, key := range keyOf {
		var item keyring.Item
		if json.Unmarshal(stored[path].Value, &item) != nil {
			// The transfer leaves out an item that has a lock of its own, which Get opens.
			var err error
			if item, err = c.Get(key); err != nil {
				return nil, err
			}
		}
		values[key] = item.Data
	}
	return values, nil
}

func (c sharedCollection) Set(item keyring.Item) error {
	item.Key = c.prefix + item.Key
	return c.use(func(ring keyring.Keyring) error { return ring.Set(item) })
}

func (c sharedCollection) Remove(key string) error {
	return c.use(func(ring keyring.Keyring) error { return ring.Remove(c.prefix + key) })
}

func (c sharedCollection) Keys() (keys []string, err error) {
	err = c.use(func(ring keyring.Keyring) error {
		labels, err := ring.Keys()
		for _, label := range labels {
			if key, ours := strings.CutPrefix(label, c.prefix); ours {
				keys = append(keys, key)
			}
		}
		return err
	})
	return keys, err
}
