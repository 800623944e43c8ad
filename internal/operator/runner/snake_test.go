package runner

import (
	"strings"
	"testing"
)

// The pairs were observed on ansible-operator.
const observed = `imageVersion=image_version kebab-case=kebab_case my_Key=my_key naïveKey=naïve_key myFile.txt=my_file.txt
nginx.ingress.kubernetes.io/rewrite-target=nginx.ingress.kubernetes.io/rewrite_target
already_snake=already_snake _lead=_lead double__under=double__under config.yaml=config.yaml 8080=8080 sha256=sha256 i18n=i18n v1beta1=v1beta1
myJSONData=my_json_data podCIDR=pod_cidr tlsCA=tls_ca caBundleID=ca_bundle_id aB=ab aBC=abc
Capital=_capital A=_a JSONData=_json_data LOG_LEVEL=_log_level HTTPPort=http_port IPv6=ip_v6 HTTP_PROXY=http__proxy
baseURL=base_url externalIPAddress=external_ip_address enableIPv6=enable_ip_v6 enableHTTPS=enable_http_s HTTPSProxy=http_s_proxy
enableGZIP=enable_gz_ip VIPAddress=_v_ip_address MY_URL=_my__url MY_IP_ADDR=_my__ip__addr
clusterIPs=cluster_ips myURLsList=my_urls_list imageURLs=image_urls URLs=__urls
s3Bucket=s3_bucket useS3=use_s3 k8sVersion=k8s_version x509Cert=x509_cert v1Alpha1=v1_alpha1 route53ZoneID=route53_zone_id a1b2=a_1_b2`

func TestSnakeCase(t *testing.T) {
	for _, pair := range append(strings.Fields(observed), "with space=with_space", "=", " =") {
		key, want, _ := strings.Cut(pair, "=")
		if got := SnakeCase(key); got != want {
			t.Errorf("SnakeCase(%q) = %q, want %q", key, got, want)
		}
	}
}
