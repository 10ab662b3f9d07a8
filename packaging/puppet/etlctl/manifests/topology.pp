# @summary Runs a topology as the service etlctl@TITLE.
#
# A topology that `etlctl validate` refuses is not put in place. A new topology reloads the service,
# which restarts only the stages that have changed; new scripts or variables restart it.
#
# @param ensure
#   `absent` stops the service and deletes /etc/etlctl/TITLE. Its state in /var/lib is kept.
# @param content
#   The topology file. Give this or `source`.
# @param source
#   Where to get the topology file, as for a file resource.
# @param scripts
#   Where to get a folder whose files are put beside the topology.
# @param environment
#   The service's variables. Only root can read their file, and no value is logged.
# @param manage_service
#   False puts the files in place and no more, for where systemd does not run, as in an image.
define etlctl::topology (
  Enum['running', 'stopped', 'absent'] $ensure = 'running',
  Optional[Variant[String[1], Sensitive[String[1]]]] $content = undef,
  Optional[String[1]] $source = undef,
  Optional[String[1]] $scripts = undef,
  Etlctl::Environment $environment = {},
  Boolean $manage_service = true,
) {
  if $title !~ /\A[A-Za-z][A-Za-z0-9_-]*\z/ {
    fail("etlctl::topology '${title}': a title is a letter, then letters, digits, '_' or '-'")
  }
  $folder = "/etc/etlctl/${title}"
  $unit = "etlctl@${title}.service"

  if $ensure == 'absent' {
    file { $folder:
      ensure => absent,
      force  => true,
      backup => false,
    }
  } else {
    if ($content =~ Undef) == ($source =~ Undef) {
      fail("etlctl::topology '${title}': give either content or source")
    }
    include etlctl

    file { $folder:
      ensure  => directory,
      owner   => 'root',
      group   => 'etlctl',
      mode    => '0750',
      source  => $scripts,
      recurse => if $scripts { 'remote' } else { false },
      ignore  => ['.etl', '__pycache__'],
      require => Class['etlctl'],
    }

    $lines = $environment.map |$variable, $value| {
      $text = if $value =~ Sensitive { $value.unwrap } else { String($value) }
      $escaped = $text.regsubst('["\\\\$`]', '\\\\\0', 'G')
      "${variable}=\"${escaped}\"\n"
    }
    file { "${folder}/environment":
      ensure    => file,
      owner     => 'root',
      group     => 'root',
      mode      => '0600',
      content   => Sensitive($lines.join),
      show_diff => false,
      backup    => false,
    }

    # etlctl knows a topology by its ending, which Puppet's temporary file lacks.
    $draft = "${folder}/.draft.yaml"
    file { "${folder}/topology.yaml":
      ensure       => file,
      owner        => 'root',
      group        => 'etlctl',
      mode         => '0640',
      content      => $content,
      source       => $source,
      validate_cmd => @("END"/L),
        /bin/sh -c 'trap "rm -f ${draft}" EXIT; install -m 640 -g etlctl % ${draft} && \
        /usr/sbin/etlctl-service ${title} validate ${draft}'
        |-END
      require      => File["${folder}/environment"],
    }
  }

  if $manage_service {
    service { $unit:
      ensure   => if $ensure == 'running' { 'running' } else { 'stopped' },
      enable   => $ensure == 'running',
      provider => 'systemd',
    }
  }

  if $manage_service and $ensure == 'absent' {
    Service[$unit] -> File[$folder]
  } elsif $manage_service {
    exec { "reload ${unit}":
      command     => "systemctl reload ${unit}",
      onlyif      => "systemctl is-active --quiet ${unit}",
      path        => ['/usr/bin', '/bin'],
      refreshonly => true,
      subscribe   => File["${folder}/topology.yaml"],
      require     => Service[$unit],
    }
    File["${folder}/topology.yaml"] -> Service[$unit]
    File[$folder, "${folder}/environment"] ~> Service[$unit]
  }
}
