---
scratch: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/appliance"
original: |
  <config>
    <!-- <enableDebugBrowse>false</enableDebugBrowse> -->
    <vpxd>
      <hostnameUrl>vcenter.example.com</hostnameUrl>
      <locale>en</locale>
    </vpxd>
  </config>
