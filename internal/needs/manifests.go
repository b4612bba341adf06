package needs

import (
	"strings"

	"gopkg.in/yaml.v3"
)

// The add-ons that features need.
const (
	storage      = "storage"
	metrics      = "metrics"
	ingress      = "ingress"
	gateway      = "gateway"
	loadBalancer = "loadbalancer"
	registry     = "registry"
)

// addonClass is the StorageClass that the storage add-on makes.
const addonClass = "local-path"

// readManifests notes what some objects or patches need. It stops at text that is not YAML.
func (s *survey) readManifests(text string) {
	if !strings.Contains(text, ":") {
		return
	}
	documents := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if documents.Decode(&document) != nil {
			return
		}
		s.readNode(&document)
	}
}

// readNode does not follow aliases: what one stands for is read where it is written.
func (s *survey) readNode(n *yaml.Node) {
	if n.Kind == yaml.MappingNode {
		s.readMapping(n)
	}
	for _, child := range n.Content {
		s.readNode(child)
	}
}

// field returns the value under some keys of nested mappings. It is empty if there is none.
func field(n *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return n
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == keys[0] {
			return field(n.Content[i+1], keys[1:]...)
		}
	}
	return &yaml.Node{}
}

func (s *survey) readMapping(n *yaml.Node) {
	for _, key := range []string{"containers", "initContainers", "ephemeralContainers"} {
		for _, container := range field(n, key).Content {
			if field(container, "imagePullPolicy").Value != "Never" {
				s.use(Need{Kind: Image, Name: field(container, "image").Value})
			}
		}
	}
	if strings.HasSuffix(field(n, "path").Value, "/image") && field(n, "op").Value != "" {
		s.use(Need{Kind: Image, Name: field(n, "value").Value})
	}
	s.use(Need{Kind: Node, Name: field(n, "spec", "nodeName").Value})
	s.use(Need{Kind: Node, Name: field(n, "nodeSelector", "kubernetes.io/hostname").Value})
	if field(n, "key").Value == "kubernetes.io/hostname" && field(n, "operator").Value == "In" {
		for _, node := range field(n, "values").Content {
			s.use(Need{Kind: Node, Name: node.Value})
		}
	}
	if field(n, "spec", "type").Value == "LoadBalancer" {
		s.useLoadBalancer()
	}
	for _, claim := range field(n, "volumeClaimTemplates").Content {
		s.readClaim(claim)
	}
	if field(n, "metadata").Kind == yaml.MappingNode { // an object, and not a reference to one
		s.readObject(n)
	}
}

func (s *survey) readObject(object *yaml.Node) {
	if strings.HasPrefix(field(object, "apiVersion").Value, "gateway.networking.k8s.io/") {
		s.useGateway()
	}
	name := field(object, "metadata", "name").Value
	switch kind := field(object, "kind").Value; kind {
	case "PersistentVolumeClaim":
		s.readClaim(object)
	case "PersistentVolume":
		s.classes[field(object, "spec", "storageClassName").Value] = true
	case "StorageClass":
		if strings.HasSuffix(field(object, "provisioner").Value, "/"+addonClass) {
			s.use(Need{Kind: Addon, Name: storage, Feature: "this StorageClass's provisioner", class: "/"})
		}
	case "Node":
		s.make(name)
	default:
		s.useKind(kind)
	}
}

func (s *survey) readClaim(claim *yaml.Node) {
	class := field(claim, "spec", "storageClassName")
	switch {
	case field(claim, "spec", "volumeName").Value != "":
	case class.IsZero():
		s.use(Need{Kind: Addon, Name: storage, Feature: "a PersistentVolumeClaim with no class"})
	case class.Value == addonClass:
		s.use(Need{Kind: Addon, Name: storage, Feature: "the StorageClass `" + addonClass + "`", class: addonClass})
	}
}

func (s *survey) useKind(kind string) {
	switch kind {
	case "HorizontalPodAutoscaler":
		s.use(Need{Kind: Addon, Name: metrics, Feature: "a HorizontalPodAutoscaler"})
	case "Ingress":
		s.use(Need{Kind: Addon, Name: ingress, Feature: "an Ingress"})
	}
}

func (s *survey) useLoadBalancer() {
	s.use(Need{Kind: Addon, Name: loadBalancer, Feature: "a Service of type LoadBalancer"})
}

func (s *survey) useGateway() { s.use(Need{Kind: Addon, Name: gateway, Feature: "the Gateway API"}) }
