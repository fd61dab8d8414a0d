# packaging/dist defines the hrun_ macros, and has built the files already.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _buildhost localhost
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1

Name: hrun
Version: %{hrun_version}
Release: 1
Summary: %{hrun_summary}
License: MIT
AutoReqProv: no

%description
%{hrun_description}

%install
cp -R "%{hrun_prefix}" "%{buildroot}/usr"

%files
/usr/bin/hrun
/usr/share/bash-completion/completions/hrun
/usr/share/fish/vendor_completions.d/hrun.fish
/usr/share/zsh/site-functions/_hrun
%doc /usr/share/doc/hrun
%doc /usr/share/man/man1/*
