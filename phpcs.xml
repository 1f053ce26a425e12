<?xml version="1.0"?>
<ruleset name="rsipc">
    <description>PSR-12 on all PHP, the code in .phpt files included.</description>

    <file>.</file>
    <exclude-pattern type="relative">^target/*</exclude-pattern>
    <exclude-pattern type="relative">^(build/*|run-tests.php)</exclude-pattern>
    <exclude-pattern>*/vendor/*</exclude-pattern>
    <arg name="extensions" value="php,phpt/php"/>
    <arg name="basepath" value="."/>
    <arg value="s"/>

    <rule ref="PSR12"/>

    <!-- The extension's classes are global, and a test is one file that declares what it needs. -->
    <rule ref="PSR1.Classes.ClassDeclaration">
        <exclude-pattern>*/stubs/*</exclude-pattern>
        <exclude-pattern>*\.phpt$</exclude-pattern>
    </rule>
    <rule ref="PSR1.Files.SideEffects">
        <exclude-pattern>*\.phpt$</exclude-pattern>
    </rule>
    <!-- A .phpt file starts with its title, not with PHP. -->
    <rule ref="PSR12.Files.FileHeader.HeaderPosition">
        <exclude-pattern>*\.phpt$</exclude-pattern>
    </rule>
</ruleset>
