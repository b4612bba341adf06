package needs

import (
	"net/url"
	"slices"
	"strings"

	"example.com/lab/grader"
	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/kubectl"
	"example.com/lab/internal/lazyregexp"
)

var (
	builtins = strings.Fields(`: . [ alias bg bind break builtin caller cd command compgen complete compopt
		continue dirs disown echo enable eval exec exit false fc fg getopts hash help history jobs kill
		logout mapfile popd printf pushd pwd read readarray return set shift shopt source suspend test times
		trap true type ulimit umask unalias unset wait`)
	// makers leave files or programs under the names that they are given.
	makers = strings.Fields(`alias apt apt-get cp curl git helm install ln mkdir mv nano pip pip3 tar tee touch unzip
		vi vim wget`)
	builders = []string{"podman", "buildah", "docker"}
)

// readCommand notes what one command of a script needs. Alone means that it is the whole script.
func (s *survey) readCommand(c grader.LineCommand, script string, alone bool) {
	switch {
	case c.Program == "" || c.Program == "lab" || slices.Contains(builtins, c.Program):
	case slices.Contains(builders, c.Program):
		s.use(Need{Kind: Addon, Name: registry, Feature: "`" + c.Program + "`"})
	case strings.Contains(script, "./"+c.Program):
		s.use(Need{Kind: File, Name: c.Program})
	case !strings.Contains(script, "/"+c.Program) || c.Program == "kubectl":
		s.use(Need{Kind: Program, Name: c.Program})
	}
	if slices.Contains(makers, c.Program) {
		for _, arg := range c.Args {
			name, _, _ := strings.Cut(arg, "=")
			s.make(name)
		}
	}
	switch c.Program {
	case "kubectl":
		args := kubectl.Parse(c.Args)
		if onlyShown := args.Has("--dry-run") && alone && !c.Writes; !onlyShown && !args.Has("-h", "--help") {
			s.readKubectl(args)
		}
		if args.Operand(0) == "config" && !args.Has("--kubeconfig") && !strings.Contains(script, "KUBECONFIG") &&
			s.depth == 1 && s.at.Action != nil && s.at.Action.Run != "" {
			s.readConfig(args.Operand(1))
		}
	case "echo", "printf":
		for _, arg := range c.Args {
			s.readManifests(strings.ReplaceAll(arg, `\n`, "\n"))
		}
	case "ssh":
		s.use(Need{Kind: Node, Name: SSHHost(c.Args)})
	case "scp", "rsync":
		for _, arg := range c.Args {
			if m := remotePath().FindStringSubmatch(arg); m != nil {
				s.use(Need{Kind: Node, Name: m[1]})
			}
		}
	case "kubeadm":
		if c.Verb == "join" {
			s.use(Need{Kind: Node, Name: joiningNode})
		}
	case "podman", "buildah", "docker", "ctr":
		for _, arg := range c.Args {
			whole, _ := oci.WholeName(strings.TrimPrefix(arg, "--tag=")) // most words are no image's name
			s.built[whole] = true
		}
	case "apt", "apt-get", "pip", "pip3", "snap":
		_, packages, _ := strings.Cut(strings.Join(c.Args, " "), "install ")
		for name := range strings.FieldsSeq(packages) {
			if name[0] != '-' && !guestimages.HasProgram(name) {
				s.use(Need{Kind: Download, Name: name})
			}
		}
	case "curl", "wget", "git", "helm":
		s.readURLs(c.Args)
	}
}

// readConfig notes a `kubectl config` that does not reach the kubeconfig that its author has in mind.
func (s *survey) readConfig(verb string) {
	switch {
	case s.role == labsOwn:
		s.use(Need{Kind: Context, Name: ownContext})
	case s.role == labSetup && slices.Contains([]string{"set-context", "use-context", "use"}, verb):
		s.use(Need{Kind: Context, Name: setupContext})
	}
}

// The ways to mistake one kubeconfig for the other.
const (
	ownContext   = "own"
	setupContext = "setup"
)

// joiningNode stands for the node on which `kubeadm join` is run, which has no name.
const joiningNode = "kubeadm-join"

var remotePath = lazyregexp.New(`^(?:[\w.-]+@)?([\w.-]+):`)

// SSHHost returns the host that ssh would reach with these arguments.
func SSHHost(args []string) string {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case !strings.HasPrefix(arg, "-"):
			return arg[strings.LastIndexByte(arg, '@')+1:]
		case len(arg) == 2 && strings.Contains("bcDEeFIiJLlmOopQRSWw", arg[1:]):
			i++
		}
	}
	return ""
}

// publicHost is a name that only the internet would answer to. Exercises make up the others.
var publicHost = lazyregexp.New(`\.(?:com|org|net|io|dev|sh|co|ai|cloud|app)$`)

func (s *survey) readURLs(args []string) {
	if slices.Contains(args, "--resolve") {
		return
	}
	for _, arg := range args {
		if u, err := url.Parse(arg); err == nil && publicHost().MatchString(u.Hostname()) {
			s.use(Need{Kind: Download, Name: arg})
		}
	}
}

func (s *survey) readKubectl(args kubectl.Args) {
	for _, image := range args.Values("--image") {
		s.use(Need{Kind: Image, Name: image})
	}
	for _, patch := range args.Values("-p", "--patch", "--overrides") {
		s.readManifests(patch)
	}
	for _, file := range args.Values("-f", "--filename", "-k", "--kustomize") {
		switch {
		case strings.Contains(file, "://"):
			s.use(Need{Kind: Download, Name: file})
		case file != "-" && len(pathParts(file)) > 0 && !strings.HasPrefix(file, "/etc/"):
			s.use(Need{Kind: File, Name: file})
		}
	}
	for _, node := range nodesNamed(args) {
		s.use(Need{Kind: Node, Name: node})
	}
	verb, object := args.Operand(0), strings.ToLower(args.Operand(1))
	kind, _, _ := strings.Cut(object, "/")
	switch {
	case verb == "set" && object == "image":
		for _, pair := range args.Operands[2:] {
			_, image, _ := strings.Cut(pair, "=")
			s.use(Need{Kind: Image, Name: image})
		}
	case verb == "top":
		s.use(Need{Kind: Addon, Name: metrics, Feature: "`kubectl top`"})
	case verb == "autoscale":
		s.useKind("HorizontalPodAutoscaler")
	case verb == "create" && (object == "ingress" || object == "ing"):
		s.useKind("Ingress")
	case slices.Contains(args.Values("--type"), "LoadBalancer"), verb == "create" && args.Operand(2) == "loadbalancer":
		s.useLoadBalancer()
	case gatewayKind().MatchString(kind) && (verb == "get" || verb == "describe" || verb == "explain"):
		s.useGateway()
	}
}

var gatewayKind = lazyregexp.New(`^(?:gateways?|gtw|gatewayclass(?:es)?|(?:http|grpc)routes?)$`)

// nodesNamed returns the nodes that a kubectl command is about.
func nodesNamed(args kubectl.Args) []string {
	if len(args.Operands) < 2 {
		return nil
	}
	verb, objects := args.Operands[0], args.Operands[1:]
	isNodeKind := func(kind string) bool { return kind == "node" || kind == "nodes" || kind == "no" }
	areNodes := verb == "drain" || verb == "cordon" || verb == "uncordon"
	if isNodeKind(objects[0]) && verb != "explain" {
		areNodes, objects = true, objects[1:]
	}
	var nodes []string
	for _, object := range objects {
		kind, name, hasKind := strings.Cut(object, "/")
		isChange := strings.ContainsAny(object, "=:") || strings.HasSuffix(object, "-") // a label or a taint
		switch {
		case isChange:
		case hasKind && isNodeKind(kind):
			nodes = append(nodes, name)
		case areNodes && len(nodes) == 0: // a later word may be the value of a flag
			nodes = append(nodes, object)
		}
	}
	return slices.DeleteFunc(nodes, func(name string) bool { return !nodeName().MatchString(name) })
}

var nodeName = lazyregexp.New(`^[a-z][a-z0-9.-]*$`)
